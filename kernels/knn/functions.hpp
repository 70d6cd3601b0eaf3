#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

void add_nearest_neighbours(Catalog& catalog);

}  // namespace headrace
