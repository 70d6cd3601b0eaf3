#pragma once

#include "core/base/units.hpp"

namespace headrace {

/// What zstd allocates while it compresses this many bytes, where that is too much for a thread to
/// keep, and otherwise 0. A store adds it to its workspace, so that the budget covers it.
Index zstd_encoder_bytes(int level, Index bytes);

}  // namespace headrace
