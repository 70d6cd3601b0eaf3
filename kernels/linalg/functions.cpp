#include "kernels/linalg/functions.hpp"

namespace headrace {

void add_factorisations(Catalog& /*catalog*/) {}

}  // namespace headrace
