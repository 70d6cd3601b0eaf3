# The two bases must be the same release of Debian or Ubuntu, and of CUDA.
ARG BUILD_BASE=docker.io/nvidia/cuda:13.0.1-devel-ubuntu24.04
ARG RUNTIME_BASE=docker.io/nvidia/cuda:13.0.1-runtime-ubuntu24.04

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY scripts/setup.sh scripts/
RUN bash -ec 'source scripts/setup.sh; install_build_packages'
COPY . .
RUN cmake --preset release -DHEADRACE_TESTS=OFF \
 && cmake --build --preset release --target headrace headrace-worker
# The libraries' package names differ between releases, so ask dpkg. CUDA's come with the base.
RUN objdump -p build/release/bin/* \
  | awk '$1 == "NEEDED" && $2 !~ /^lib(cu|nv)/ { print "*/" $2 }' \
  | xargs dpkg-query --search | cut -d: -f1 | sort -u > runtime-packages

FROM ${RUNTIME_BASE}
COPY --from=build /src/runtime-packages /tmp/
RUN apt-get update \
 && xargs -a /tmp/runtime-packages apt-get install -y --no-install-recommends \
 && rm -rf /var/lib/apt/lists/* /tmp/runtime-packages \
 && useradd --uid 10001 --user-group --home-dir /var/lib/headrace headrace \
 && install -d -o headrace -g headrace /var/lib/headrace /data
# The daemon looks for its worker beside itself.
COPY --from=build /src/build/release/bin/headrace /src/build/release/bin/headrace-worker \
     /usr/local/bin/

USER 10001:10001
WORKDIR /data
VOLUME /var/lib/headrace
EXPOSE 7411 9411
ENTRYPOINT ["headrace"]
CMD ["serve", "--listen", "0.0.0.0:7411", "--allow-plaintext", "--http", "0.0.0.0:9411", \
     "--state", "/var/lib/headrace", "--root", "/data"]
