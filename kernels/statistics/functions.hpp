#pragma once

#include "core/expr/catalog.hpp"

namespace headrace {

void add_statistics(Catalog& catalog);

// Its parts.
void add_histograms(Catalog& catalog);
void add_averages(Catalog& catalog);
void add_norms(Catalog& catalog);
void add_quantiles(Catalog& catalog);

}  // namespace headrace
