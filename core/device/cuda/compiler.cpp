#include "core/device/cuda/compiler.hpp"

#include <nvrtc.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/container_hash/hash.hpp>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <sstream>
#include <tuple>
#include <vector>

#include "core/base/error.hpp"
#include "core/device/cuda/libraries.hpp"

namespace headrace {
namespace {

// No fused multiply-add, because NumPy rounds after every operation.
constexpr std::array kOptions{"--std=c++20", "--fmad=false", "--device-as-default-execution-space"};

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) {
    throw Error(ErrorKind::internal, "NVRTC failed: {}",
                HEADRACE_SYMBOL(nvrtc(), nvrtcGetErrorString)(result));
  }
}

/// Hopper's own instructions, such as wgmma, need the variant that runs on Hopper alone.
std::string target_of(int architecture) {
  return fmt::format("sm_{}{}", architecture, architecture == 90 ? "a" : "");
}

std::string cache_key(const KernelSource& source, int architecture) {
  int major = 0;
  int minor = 0;
  check(HEADRACE_SYMBOL(nvrtc(), nvrtcVersion)(&major, &minor));
  std::size_t context = 0;
  for (const char* option : kOptions) boost::hash_combine(context, std::string_view(option));
  for (const EmbeddedHeader& header : source.headers) {
    boost::hash_combine(context, std::string_view(header.text));
  }
  return fmt::format("{}\n{} nvrtc {}.{} {:x}", source.text, target_of(architecture), major, minor,
                     context);
}

/// What it holds is run, so no umask may open it to others.
void make_private_folder(const std::filesystem::path& folder) {
  std::filesystem::path above;
  for (const std::filesystem::path& name : folder) ::mkdir((above /= name).c_str(), S_IRWXU);
}

/// Other workers may be adding and removing entries meanwhile.
void prune(const std::filesystem::path& folder, std::uintmax_t most_bytes) {
  namespace fs = std::filesystem;
  std::vector<std::tuple<fs::file_time_type, std::uintmax_t, fs::path>> entries;
  std::error_code gone;
  for (fs::directory_iterator entry(folder, gone); entry != end(entry); entry.increment(gone)) {
    if (entry->path().filename().string().find(".cubin") == std::string::npos) continue;
    const std::uintmax_t bytes = entry->file_size(gone);
    if (!gone) entries.emplace_back(entry->last_write_time(gone), bytes, entry->path());
  }
  std::ranges::sort(entries, std::greater{});
  std::uintmax_t total = 0;
  for (const auto& [used, bytes, path] : entries) {
    total += bytes;
    if (total > most_bytes) fs::remove(path, gone);
  }
}

}  // namespace

std::string compile_cubin(const KernelSource& source, int architecture) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const EmbeddedHeader& header : source.headers) {
    names.push_back(header.name);
    texts.push_back(header.text);
  }
  nvrtcProgram program = nullptr;
  check(HEADRACE_SYMBOL(nvrtc(), nvrtcCreateProgram)(&program, source.text.c_str(), "kernel.cu",
                                                     static_cast<int>(names.size()), texts.data(),
                                                     names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(
      &program, HEADRACE_SYMBOL(nvrtc(), nvrtcDestroyProgram));

  const std::string target = "--gpu-architecture=" + target_of(architecture);
  std::vector<const char*> options(kOptions.begin(), kOptions.end());
  options.push_back(target.c_str());
  std::size_t size = 0;
  if (HEADRACE_SYMBOL(nvrtc(), nvrtcCompileProgram)(program, static_cast<int>(options.size()),
                                                    options.data()) != NVRTC_SUCCESS) {
    check(HEADRACE_SYMBOL(nvrtc(), nvrtcGetProgramLogSize)(program, &size));
    std::string log(size, '\0');
    check(HEADRACE_SYMBOL(nvrtc(), nvrtcGetProgramLog)(program, log.data()));
    throw Error(ErrorKind::internal, "a kernel does not compile for sm_{}: {}", architecture,
                log.c_str());
  }
  check(HEADRACE_SYMBOL(nvrtc(), nvrtcGetCUBINSize)(program, &size));
  std::string cubin(size, '\0');
  check(HEADRACE_SYMBOL(nvrtc(), nvrtcGetCUBIN)(program, cubin.data()));
  return cubin;
}

std::filesystem::path CubinCache::default_folder() {
  using std::filesystem::path;
  if (const char* given = secure_getenv("CACHE_DIRECTORY")) return path(given) / "kernels";
  if (const char* cache = secure_getenv("XDG_CACHE_HOME")) return path(cache) / "headrace/kernels";
  if (const char* home = secure_getenv("HOME")) return path(home) / ".cache/headrace/kernels";
  return {};
}

std::string CubinCache::get(const KernelSource& source, int architecture) const {
  if (folder_.empty()) return compile_cubin(source, architecture);

  // An entry is the code and then its whole key, so neither a collision nor a short file matches.
  const std::string key = cache_key(source, architecture);
  const auto entry = folder_ / fmt::format("{:016x}.cubin", boost::hash_value(key));
  std::error_code ignored;
  std::ostringstream stored;
  stored << std::ifstream(entry, std::ios::binary).rdbuf();
  if (const auto found = stored.view(); found.ends_with(key)) {
    std::filesystem::last_write_time(entry, std::filesystem::file_time_type::clock::now(), ignored);
    return std::string(found.substr(0, found.size() - key.size()));
  }

  std::string cubin = compile_cubin(source, architecture);
  const auto draft = fmt::format("{}.{}", entry.string(), gettid());
  make_private_folder(folder_);
  if (std::ofstream file(draft, std::ios::binary); file << cubin << key << std::flush) {
    ::chmod(draft.c_str(), S_IRUSR | S_IWUSR);
    std::filesystem::rename(draft, entry, ignored);
  }
  std::filesystem::remove(draft, ignored);
  prune(folder_, most_bytes_);
  return cubin;
}

}  // namespace headrace
