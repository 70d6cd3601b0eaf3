#pragma once

#include <functional>
#include <string>

#include "core/base/units.hpp"

namespace headrace::hdf5 {

/// Whether the objects in a collection of the global heap, where strings are kept, fit in it. It
/// has no checksum, and libhdf5 crashes or spins on one whose sizes are wrong. `read` gives the
/// collection's first bytes, or fewer where the file ends. The file's lengths have 8 bytes.
bool is_sound_heap(const std::function<std::string(Index bytes)>& read);

}  // namespace headrace::hdf5
