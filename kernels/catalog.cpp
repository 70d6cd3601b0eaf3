#include "kernels/catalog.hpp"

#include "kernels/chain/chain.hpp"
#include "kernels/fft/functions.hpp"
#include "kernels/filter/functions.hpp"
#include "kernels/knn/functions.hpp"
#include "kernels/linalg/functions.hpp"
#include "kernels/matmul/functions.hpp"
#include "kernels/rank/functions.hpp"
#include "kernels/reduce/functions.hpp"
#include "kernels/scalar/functions.hpp"
#include "kernels/shape/functions.hpp"
#include "kernels/sort/functions.hpp"
#include "kernels/statistics/functions.hpp"

namespace headrace {

Catalog make_catalog() {
  Catalog catalog;
  catalog.chain_kernel = make_chain_kernel;
  add_scalar_functions(catalog);
  add_shape_functions(catalog);
  add_reductions(catalog);
  add_statistics(catalog);
  add_sorting(catalog);
  add_filters(catalog);
  add_rank_filters(catalog);
  add_matrix_products(catalog);
  add_factorisations(catalog);
  add_fourier_transforms(catalog);
  add_nearest_neighbours(catalog);
  return catalog;
}

}  // namespace headrace
