#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

void add_sorting(Catalog& catalog);

}  // namespace headrace
