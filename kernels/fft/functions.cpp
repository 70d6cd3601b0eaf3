#include "kernels/fft/functions.hpp"

namespace headrace {

void add_fourier_transforms(Catalog& /*catalog*/) {}

}  // namespace headrace
