#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/hdf5/container.hpp"
#include "core/format/metadata.hpp"

namespace headrace::hdf5 {

/// NetCDF-4 is HDF5 with conventions of its own.
enum class Dialect : std::uint8_t { hdf5, netcdf };

/// Tells xarray that a NetCDF variable of int8 holds bools.
inline Attribute bool_mark() { return {"dtype", R"("bool")"}; }

/// Whether an attribute of this name only serves dimension scales or NetCDF-4.
bool is_bookkeeping(std::string_view name);
/// These two are bookkeeping on a dimension scale, and anywhere in NetCDF.
inline bool marks_a_scale(std::string_view name) { return name == "CLASS" || name == "NAME"; }

/// In the order of their creation, where the file keeps that.
std::vector<std::string> attribute_names(const Object& object);
/// Those of text or numbers, less the bookkeeping.
std::vector<Attribute> read_attributes(const Object& object, Dialect dialect);
/// Nothing if the attribute is missing, or is not text.
std::vector<std::string> read_texts(const Object& object, const char* name);

/// What HDF5 has no type for is written as the text of its JSON.
void write_attribute(const Object& object, const Attribute& attribute, Dialect dialect);
/// As one element in the host's byte order. Nothing if it is not a number that the dtype can hold.
std::vector<std::byte> as_element(const Attribute& attribute, DType dtype);

}  // namespace headrace::hdf5
