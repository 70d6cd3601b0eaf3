# shellcheck shell=bash
# The steps that the other scripts share. Source it from the top of the repository.

# Relative paths let every checkout share one compiler cache.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# install_packages PACKAGE...: those that are missing.
install_packages() {
  local package missing=() sudo=()
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so install the equivalents of these yourself: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}"
}

install_build_packages() {
  local boost=libboost-dev
  # Debian 12's default Boost, 1.74, is too old.
  if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then boost=libboost1.81-dev; fi
  install_packages g++ cmake ninja-build ccache pkg-config "$boost" libcli11-dev libfmt-dev \
    libgmock-dev libgtest-dev libkissfft-dev libopenblas-dev libspdlog-dev libyaml-cpp-dev \
    nlohmann-json3-dev prometheus-cpp-dev libblosc-dev libdeflate-dev libhdf5-dev libisal-dev \
    liblz4-dev libpugixml-dev libsimdjson-dev libsqlite3-dev libssl-dev libtiff-dev libzstd-dev
}

# Into build/tools, since installing the package would start its service.
unpack_prometheus() {
  if command -v promtool >/dev/null || [[ -x build/tools/usr/bin/promtool ]]; then return; fi
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  mkdir -p build/tools
  (cd build/tools && apt-get download -qq prometheus && dpkg-deb --extract prometheus_*.deb .)
}

# install_python NAME: requirements/NAME.txt, into .venv.
install_python() {
  install_packages ca-certificates python3-venv
  [[ -x .venv/bin/pip ]] || python3 -m venv .venv
  .venv/bin/pip install --quiet --disable-pip-version-check --requirement "requirements/$1.txt"
}
