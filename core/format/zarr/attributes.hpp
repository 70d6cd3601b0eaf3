#pragma once

#include <optional>

#include "core/format/chunked_array.hpp"
#include "core/format/metadata.hpp"
#include "core/format/zarr/element.hpp"

// Between Metadata and the conventions in which xarray keeps dimension names and _FillValue.
namespace headrace::zarr {

/// `document` is the array's, and `attributes` is null or an object.
Metadata parse_metadata(const Json& document, const Json& attributes, int version,
                        const Chunking& chunking);

struct StoredMetadata {
  Json attributes;
  Json dimension_names;         // for version 3; null if there are none
  std::optional<Element> fill;  // from _FillValue
};

/// xarray refuses a group unless every axis in it has a name, so there those that lack one get one.
StoredMetadata stored_metadata(const Metadata& metadata, DType dtype, const Shape& shape,
                               int version, bool in_group);

}  // namespace headrace::zarr
