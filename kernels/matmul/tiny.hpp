#pragma once

#include "kernels/matmul/gemm.hpp"

namespace headrace {

using TinyProducts = void (*)(const Gemm& gemm);

/// A loop for matrices so small that calling BLAS costs more than multiplying them, or else null.
TinyProducts tiny_products_for(const Gemm& gemm);

}  // namespace headrace
