#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

void add_fourier_transforms(Catalog& catalog);

}  // namespace headrace
