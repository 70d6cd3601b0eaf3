// The size of a pixel lies in tags. They are the attributes XResolution, YResolution and
// ResolutionUnit, so that a conversion keeps a stack's scale.
#pragma once

#include <vector>

#include "core/format/metadata.hpp"
#include "core/format/tiff/directory.hpp"

namespace headrace::tiff {

struct Resolution {
  double x = 1;
  double y = 1;
  int unit = RESUNIT_NONE;
};

/// None where it is 1, which writers use for unknown.
std::vector<Attribute> resolution_of(const Directory& directory);
/// Removes the attributes that it can express.
Resolution take_resolution(std::vector<Attribute>& attributes);

}  // namespace headrace::tiff
