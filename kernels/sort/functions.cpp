#include "kernels/sort/functions.hpp"

namespace headrace {

void add_sorting(Catalog& /*catalog*/) {}

}  // namespace headrace
