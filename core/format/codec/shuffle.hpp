#pragma once

#include "core/format/codec/codec.hpp"

namespace headrace {

/// Stores the first byte of every element, then every second byte, and so on. Bytes after the last
/// whole element stay where they are.
CodecPointer shuffle_codec(Index element_bytes);

}  // namespace headrace
