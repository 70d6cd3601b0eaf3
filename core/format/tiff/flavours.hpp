// Conventions by which the first page's description says how pages make arrays.
#pragma once

#include <string>
#include <vector>

#include "core/format/output.hpp"
#include "core/format/tiff/series.hpp"

namespace headrace::tiff {

// A reader gives no series if the description is not about these pages. A writer's `outer` is the
// shape without the page's axes.

/// tifffile's: {"shape": [2, 3, 4]}.
bool is_shaped(const std::string& description);
std::vector<Series> shaped_series(Contents& contents);
std::string shaped_description(const NewArray& array);

bool is_imagej(const std::string& description);
std::vector<Series> imagej_series(const Contents& contents, const std::string& description);
std::string imagej_description(const NewArray& array, const Geometry& geometry, const Shape& outer);

bool is_ome(const std::string& description);
/// Unless `only_own`, refuses a data set that has planes in other files.
std::vector<Series> ome_series(const Contents& contents, const std::string& description,
                               bool only_own);
std::string ome_description(const NewArray& array, const Geometry& geometry, const Shape& outer);

}  // namespace headrace::tiff
