#pragma once

#include <string>
#include <vector>

#include "core/format/hdf5/trail.hpp"

namespace headrace::hdf5 {

/// Both lists have the links that lead nowhere, or to something unreadable.
struct Contents {
  std::vector<std::string> datasets;
  std::vector<std::string> arrays;  // one name for each dataset that is numeric
};

Contents contents_of(Trail& trail, const Object& root);

}  // namespace headrace::hdf5
