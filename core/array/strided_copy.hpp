#pragma once

#include <cstddef>

#include "core/base/units.hpp"

namespace headrace {

/// Copies `count` elements of `size` bytes, at any alignment. Strides count elements.
void strided_copy(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
                  Index count, Index size);

/// Copies past the cache, for data that this core will not look at again. It saves reading each
/// line of the destination first, which is a third of the memory traffic.
void streaming_copy(std::byte* to, const std::byte* from, Index bytes);

/// `strided_copy`, which streams a row that is long and dense.
void uncached_copy(std::byte* to, Index to_stride, const std::byte* from, Index from_stride,
                   Index count, Index size);

}  // namespace headrace
