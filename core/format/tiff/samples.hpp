#pragma once

#include <cstdint>
#include <optional>

#include "core/array/workspace.hpp"
#include "core/format/tiff/geometry.hpp"

namespace headrace::tiff {

/// What tifffile makes of such samples, if Headrace has it.
std::optional<DType> dtype_of(std::uint16_t sample_format, Index bits);
std::uint16_t sample_format_of(DType dtype);

// Each of these takes whole rows of a strip or tile.

void swap_bytes(const Geometry& geometry, Bytes rows);

/// The horizontal predictor, in the host's byte order.
void take_differences(const Geometry& geometry, ConstBytes rows, Bytes to);
void sum_differences(const Geometry& geometry, Bytes rows);
/// Undoes the floating-point predictor, to the host's byte order. `spare` holds a row.
void sum_byte_differences(const Geometry& geometry, Bytes rows, Bytes spare);

/// From packed samples to elements of the dtype.
void unpack(const Geometry& geometry, ConstBytes rows, Bytes to);
/// From bools to bits.
void pack(const Geometry& geometry, ConstBytes rows, Bytes to);

}  // namespace headrace::tiff
