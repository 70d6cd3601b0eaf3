#include "kernels/rank/functions.hpp"

namespace headrace {

void add_rank_filters(Catalog& /*catalog*/) {}

}  // namespace headrace
