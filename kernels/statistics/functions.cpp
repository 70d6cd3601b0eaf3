#include "kernels/statistics/functions.hpp"

namespace headrace {

void add_statistics(Catalog& /*catalog*/) {}

}  // namespace headrace
