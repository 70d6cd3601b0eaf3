#pragma once

#include <string_view>

#include "core/format/output.hpp"

namespace headrace {

/// The chunks that the output states, or else those of the input that it copies, or else good ones.
Shape chunks_for(const NewArray& array);

/// Makes the chunks that the output gets by default no larger than `most_bytes`, or than the least
/// that are of any use.
void limit_default_chunks(NewArray& array, Index most_bytes);

/// The value of a key such as `chunks`, with an extent for each axis. -1 is the whole axis, and one
/// number stands for all.
Shape stated_extents(const NewArray& array, std::string_view key, const Shape& stated);

}  // namespace headrace
