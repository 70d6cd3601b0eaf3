#pragma once

#include <string>
#include <vector>

#include "core/format/hdf5/trail.hpp"

namespace headrace::hdf5 {

/// The names of the datasets, with those of links that lead nowhere or to something unreadable.
/// Where all but one dataset are known not to be numeric, that one alone.
std::vector<std::string> list_arrays(Trail& trail, const Object& root);

}  // namespace headrace::hdf5
