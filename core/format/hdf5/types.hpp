#pragma once

#include <optional>
#include <vector>

#include "core/array/box.hpp"
#include "core/format/encoding.hpp"
#include "core/format/hdf5/container.hpp"

namespace headrace::hdf5 {

/// As h5py stores it.
Handle type_for(Encoding encoding);
inline Handle native_type(DType dtype) { return type_for({dtype, std::endian::native}); }
/// Nothing unless the type's bytes are exactly those of one of our dtypes.
std::optional<Encoding> encoding_of(hid_t type);
/// Throws where that would give nothing.
Encoding encoding_of(const Object& dataset);

/// Converts packed integers or floats in place. There must be room for the wider of the two.
void convert(Encoding from, Encoding to, Index count, void* elements);

Handle space_for(const Shape& shape);
/// Nothing for the null space, which has no elements and no axes either.
std::optional<Shape> shape_in(const Object& owner, hid_t space);
/// Throws unless it has one within the limits.
Shape extents_of(const Object& dataset);

}  // namespace headrace::hdf5
