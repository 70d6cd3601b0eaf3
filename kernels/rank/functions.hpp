#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

void add_rank_filters(Catalog& catalog);

}  // namespace headrace
