#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

/// The linear filters of scipy.ndimage.
void add_filters(Catalog& catalog);

}  // namespace headrace
