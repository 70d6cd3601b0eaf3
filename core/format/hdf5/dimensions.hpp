// A dimension is a dataset marked as a scale, to which other datasets attach their axes. In NetCDF
// it holds the coordinates, or is bare.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/array/box.hpp"
#include "core/format/hdf5/container.hpp"

namespace headrace::hdf5 {

inline constexpr std::string_view kBareMark =
    "This is a netCDF dimension but not a netCDF variable.";
/// Begins the link to a variable that has a dimension's name without being its coordinates.
inline constexpr std::string_view kNamesakePrefix = "_nc4_non_coord_";

/// An axis of a dataset, and what it is attached to or attached by.
struct Attachment {
  Object other;  // has its name only if it is a scale in the dataset's group or above
  unsigned axis = 0;
};

bool is_scale(const Object& dataset);
bool is_bare_dimension(const Object& dataset);
std::vector<Attachment> scales_of(const Object& dataset);
std::vector<Attachment> users_of(const Object& scale);

/// A path as NetCDF shows it.
std::string variable_name(std::string name);
/// From the labels, or else the scales. Empty if no axis has one.
std::vector<std::string> dimension_names_of(const Object& dataset, std::size_t rank);
/// An unlimited dimension is as long as the longest of its variables.
Index dimension_length(const Object& scale);
/// By a dimension's name, so that a listing does not find each again for every variable.
using KnownLengths = std::map<std::string, Index>;
/// The dataset's extents, grown to the lengths of its dimensions.
Shape netcdf_shape(const Object& dataset, KnownLengths& known);

}  // namespace headrace::hdf5
