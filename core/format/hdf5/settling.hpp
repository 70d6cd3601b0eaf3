#pragma once

#include <memory>
#include <vector>

#include "core/format/hdf5/driver.hpp"

namespace headrace::hdf5 {

/// Ends a rehearsal: `file` gets all that the medium holds, and takes its writes from now on. The
/// extents that are `spared` stay as they are, since values may lie there already.
void settle(Medium& medium, std::shared_ptr<File> file, std::vector<Extent> spared);

}  // namespace headrace::hdf5
