#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

namespace headrace {

/// A header built into the program. NVRTC finds none by itself, and a runtime image has none.
struct EmbeddedHeader {
  const char* name;
  const char* text;
};

struct KernelSource {
  std::string text;
  std::span<const EmbeddedHeader> headers;
};

/// Compiles to machine code for an architecture such as 90. It needs no GPU.
std::string compile_cubin(const KernelSource& source, int architecture);

/// Keeps machine code on disk, keyed by source, headers, architecture and toolkit version.
/// Beyond `most_bytes`, what was used longest ago goes. A folder that cannot be used only costs
/// time.
class CubinCache {
 public:
  /// $CACHE_DIRECTORY, as systemd sets it, or headrace under the user's cache folder.
  static std::filesystem::path default_folder();

  explicit CubinCache(std::filesystem::path folder, std::uintmax_t most_bytes = 256 << 20)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  [[nodiscard]] std::string get(const KernelSource& source, int architecture) const;

 private:
  std::filesystem::path folder_;
  std::uintmax_t most_bytes_;
};

}  // namespace headrace
