#pragma once

#include <string>

#include "core/format/zarr/json.hpp"
#include "core/format/zarr/scheme.hpp"

namespace headrace::zarr {

/// What version 3 spells as a name, or as a name and a configuration, and version 2 as an id among
/// its settings. The name is without any "numcodecs.".
struct Extension {
  explicit Extension(const Json& value);

  std::string name;
  const Json* settings;
};

/// A positive extent for each axis of `shape`.
Shape chunks_in(const Json& object, const char* key, const Shape& shape);
/// "C", "F", or a list of the axes.
AxisOrder axis_order_in(const Json& value, std::size_t rank);

// Each completes a scheme that has its dtype, shape, order and the chunks of its grid.

/// The filters and the compressor of version 2.
void parse_filters(const Json& document, Scheme& scheme);
/// The codecs of version 3.
void parse_codecs(const Json& list, Scheme& scheme);

}  // namespace headrace::zarr
