#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

void add_factorisations(Catalog& catalog);

}  // namespace headrace
