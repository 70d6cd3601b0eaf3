#pragma once

#include "core/array/dtype.hpp"
#include "core/format/codec/codec.hpp"

namespace headrace {

/// Only decodes: each element, in the host's byte order, is stored less the one before it.
/// Null unless the dtype is an integer, float32 or float64.
CodecPointer delta_codec(DType dtype);

}  // namespace headrace
