#include "kernels/statistics/functions.hpp"

namespace headrace {

void add_statistics(Catalog& catalog) {
  catalog.begin_section("Histograms, averages and norms");
  add_histograms(catalog);
  add_averages(catalog);
  add_norms(catalog);
  add_quantiles(catalog);
}

}  // namespace headrace
