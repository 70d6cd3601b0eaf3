#pragma once

#include <filesystem>

#include "core/base/units.hpp"

namespace headrace {

class Device;

/// The best rates of a device and its host, on all cores, in bytes a second.
struct Ceilings {
  Index h2d = 0;  // from pinned memory
  Index d2h = 0;
  Index both = 0;    // each way, while the other runs too
  Index memory = 0;  // copied
  Index decode = 0;  // by zstd, of the plain bytes
  Index encode = 0;
};

/// The same of a file system.
struct FileCeilings {
  Index read = 0;  // of data that the page cache lacks
  Index cached_read = 0;
  Index write = 0;  // to one new file, and on to the disk
  Index write_many = 0;
};

// Each takes a second or two, and throws Error.
Ceilings measure_ceilings(Device& device);
/// Its files lose their names as they are made, so that nothing is left however it ends.
FileCeilings measure_file_system(const std::filesystem::path& folder);

}  // namespace headrace
