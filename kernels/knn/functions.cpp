#include "kernels/knn/functions.hpp"

namespace headrace {

void add_nearest_neighbours(Catalog& /*catalog*/) {}

}  // namespace headrace
