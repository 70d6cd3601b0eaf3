#pragma once

#include <optional>

#include "core/format/codec/codec.hpp"
#include "core/format/output.hpp"
#include "core/format/zarr/json.hpp"

namespace headrace::zarr {

struct Compressor {
  CodecPointer codec;
  Json json;            // as the version spells it
  Index own_bytes = 0;  // that it allocates for each chunk
};

/// As the keys `compressor` and `level` ask. Nothing for `none`.
std::optional<Compressor> compressor_for(const NewArray& array, int version, Index chunk_bytes);

}  // namespace headrace::zarr
