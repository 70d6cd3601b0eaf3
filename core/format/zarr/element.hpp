#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/array/dtype.hpp"
#include "core/format/zarr/json.hpp"

namespace headrace::zarr {

/// One value, in the host's byte order.
using Element = std::vector<std::byte>;

/// Reads a fill value in any spelling of either version. Nothing if the dtype cannot hold it.
std::optional<Element> element_in(const Json& value, DType dtype);
/// A number, a bool, or a complex number's two parts.
Json json_of(const Element& element, DType dtype);

/// xarray keeps a floating _FillValue in version 3 as the base64 of a float64.
std::string to_base64(double number);
std::optional<double> from_base64(const Json& value);

}  // namespace headrace::zarr
