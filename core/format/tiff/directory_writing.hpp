#pragma once

#include <functional>

#include "core/format/tiff/design.hpp"

namespace headrace::tiff {

/// Completes a file whose data ends at `data_end`. Doing it again changes nothing.
void write_directories(const File& file, const Design& design, Index data_end,
                       const std::function<Extent(Index page, Index piece)>& extent_of);

}  // namespace headrace::tiff
