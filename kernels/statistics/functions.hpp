#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

void add_statistics(Catalog& catalog);

}  // namespace headrace
