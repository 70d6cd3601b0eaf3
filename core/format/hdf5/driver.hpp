#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/format/file.hpp"
#include "core/format/hdf5/library.hpp"

namespace headrace::hdf5 {

struct Extent {
  Index offset = 0;
  Index bytes = 0;
};

/// All that libhdf5 sees of the file system: one File. It cannot open any other.
struct Medium {
  std::shared_ptr<File> file;  // may be null in a rehearsal
  Index size = 0;              // whatever the file holds beyond this reads as zeros
  bool is_rehearsal = false;   // writes only go to `patches`
  std::vector<std::pair<Index, std::string>> patches;
  /// A read or write with this as its buffer moves nothing, and notes here where the data belongs.
  /// That lets chunks move outside the lock.
  Extent probe;
  std::exception_ptr failure;
  bool checks_heaps = false;
};

/// Calls H5Fopen or H5Fcreate through `open`, with a list of access properties that leads here.
hid_t attach(std::shared_ptr<Medium> medium,
             const std::function<hid_t(const char* name, hid_t access)>& open);

}  // namespace headrace::hdf5
