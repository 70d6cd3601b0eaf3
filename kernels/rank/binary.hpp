#pragma once

#include "core/expr/catalog.hpp"

namespace headrace::ranking {

void add_binary_morphology(Catalog& catalog);

}  // namespace headrace::ranking
