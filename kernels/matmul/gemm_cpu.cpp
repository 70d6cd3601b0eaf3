#include <algorithm>
#include <vector>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/common/blas_threads.hpp"
#include "kernels/matmul/blas.hpp"
#include "kernels/matmul/kernels.hpp"
#include "kernels/matmul/sums.hpp"
#include "kernels/matmul/tiny.hpp"

namespace headrace {
namespace {

/// Some rows and columns of one matrix of the batch.
struct Block {
  Index matrix;
  Index row;
  Index column;
  Index rows;
  Index columns;

  [[nodiscard]] Index corner(const Gemm& gemm) const {
    return (((matrix * gemm.m) + row) * gemm.n) + column;
  }
};

template <class T>
BlasMatrix<T> matrix_of(const Factor& factor, Index matrix) {
  return {reinterpret_cast<const T*>(factor.data) + (matrix * factor.stride), factor.pitch,
          factor.transposed, factor.conjugated};
}

template <class To, class From>
void copy_rows(To* to, Index to_pitch, const From* from, Index pitch, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
#pragma omp simd
    for (Index i = 0; i < columns; ++i) {
      to[(row * to_pitch) + i] = scalar::cast<To>(from[(row * pitch) + i]);
    }
  }
}

/// Fills the mirror image of what the block has below the diagonal.
template <class T>
void mirror(const Gemm& gemm, const Block& block) {
  constexpr Index kStrip = 16;
  const bool conjugates = gemm.a.conjugated || gemm.b.conjugated;
  T* c = reinterpret_cast<T*>(gemm.to) + (block.matrix * gemm.m * gemm.n);
  const Index end = block.row + block.rows;
  for (Index top = block.row; top < end; top += kStrip) {
    for (Index j = block.column; j < block.column + block.columns; ++j) {
      for (Index i = std::max(top, j + 1); i < std::min(top + kStrip, end); ++i) {
        const T value = c[(i * gemm.n) + j];
        c[(j * gemm.n) + i] = conjugates ? scalar::conjugate(value) : value;
      }
    }
  }
}

template <class T>
void multiply_block(const Gemm& gemm, const Block& block) {
  if (gemm.is_mirrored && block.column > block.row) return;
  const BlasProduct<T> product{block.rows,
                               block.columns,
                               gemm.k,
                               matrix_of<T>(gemm.a, block.matrix).from(block.row, 0),
                               matrix_of<T>(gemm.b, block.matrix).from(0, block.column),
                               reinterpret_cast<T*>(gemm.to) + block.corner(gemm),
                               gemm.n,
                               gemm.carried != nullptr};
  if (product.adds && gemm.carried != gemm.to) {
    copy_rows(product.c, gemm.n, reinterpret_cast<const T*>(gemm.carried) + block.corner(gemm),
              gemm.n, block.rows, block.columns);
  }
  gemm.is_mirrored&& block.column == block.row ? product.run_lower() : product.run();
  if (gemm.is_mirrored) mirror<T>(gemm, block);
}

template <Narrow T>
BlasMatrix<float> widened(const BlasMatrix<T>& matrix, Index rows, Index columns,
                          std::vector<float>& room) {
  if (matrix.transposed) std::swap(rows, columns);
  room.resize(rows * columns);
  copy_rows(room.data(), columns, matrix.data, matrix.pitch, rows, columns);
  return {room.data(), columns, matrix.transposed, false};
}

/// Widens a panel at a time, much as BLAS packs its operands.
template <Narrow T>
void multiply_narrow_block(const Gemm& gemm, const Block& block) {
  constexpr Index kDepth = 256;
  const auto& [matrix, row, column, rows, columns] = block;
  const Index corner = block.corner(gemm);
  std::vector<float> sums(rows * columns);
  if (gemm.carried != nullptr) {
    copy_rows(sums.data(), columns, reinterpret_cast<const float*>(gemm.carried) + corner, gemm.n,
              rows, columns);
  }
  std::vector<float> a_panel;
  std::vector<float> b_panel;
  for (Index k = 0; k < gemm.k; k += kDepth) {
    const Index depth = std::min(kDepth, gemm.k - k);
    const auto a = widened(matrix_of<T>(gemm.a, matrix).from(row, k), rows, depth, a_panel);
    const auto b = widened(matrix_of<T>(gemm.b, matrix).from(k, column), depth, columns, b_panel);
    BlasProduct<float>{rows, columns, depth, a, b, sums.data(), columns, true}.run();
  }
  if (gemm.to_dtype == DType::float32) {
    copy_rows(reinterpret_cast<float*>(gemm.to) + corner, gemm.n, sums.data(), columns, rows,
              columns);
  } else {
    copy_rows(reinterpret_cast<T*>(gemm.to) + corner, gemm.n, sums.data(), columns, rows, columns);
  }
}

auto block_multiplier(DType dtype) {
  if (dtype == DType::float16) return multiply_narrow_block<Half>;
  if (dtype == DType::bfloat16) return multiply_narrow_block<BFloat16>;
  if (dtype == DType::float32) return multiply_block<float>;
  if (dtype == DType::float64) return multiply_block<double>;
  if (dtype == DType::complex64) return multiply_block<Complex<float>>;
  return multiply_block<Complex<double>>;
}

/// Large blocks repack their operands less often, and small ones occupy more cores.
Index block_side(const Gemm& gemm) {
  constexpr Index kLongRun = 4096;
  if (is_narrow(gemm.dtype)) return 512;
  if (std::min(gemm.m, gemm.n) == 1) return kLongRun;
  return std::clamp<Index>(round_up(std::max(gemm.m, gemm.n) / 2, 64), 512, 1024);
}

/// Fixed blocks on our own threads give the same bits on any number of cores.
void multiply(const Gemm& gemm, ThreadPool& pool) {
  constexpr Index kTaskOperations = Index{1} << 20;
  const Index per_task = std::max<Index>(kTaskOperations / (gemm.m * gemm.n * gemm.k), 1);
  const Index side = block_side(gemm);
  const Index down = ceil_div(gemm.m, side);
  const Index across = ceil_div(gemm.n, side);
  const auto multiply_one = block_multiplier(gemm.dtype);
  const TinyProducts multiply_tiny = tiny_products_for(gemm);
  pool.parallel_for(ceil_div(gemm.batch, per_task) * down * across, [&](Index task) {
    const Index first = task / (down * across) * per_task;
    const Index count = std::min(per_task, gemm.batch - first);
    if (multiply_tiny != nullptr) {
      multiply_tiny(gemm.matrices(first, count));
      return;
    }
    const Index row = task / across % down * side;
    const Index column = task % across * side;
    for (Index matrix = first; matrix < first + count; ++matrix) {
      multiply_one(gemm, {matrix, row, column, std::min(side, gemm.m - row),
                          std::min(side, gemm.n - column)});
    }
  });
}

class CpuProduct final : public CpuKernel {
 public:
  explicit CpuProduct(const ProductForm& form) : form_(form) { keep_blas_to_the_calling_thread(); }

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kShortestPart = 16'384;
    const Gemm whole = Gemm(form_, launch).stacked();
    const GemmParts parts(form_, whole, kShortestPart, launch.scratch.data());
    if (parts.count == 0) {
      multiply(whole, pool);
      return;
    }
    for (const Gemm& part : parts.products) multiply(part, pool);
    add_on_cpu(Addition::of(whole, launch.scratch.data(), parts.count), pool);
  }

 private:
  ProductForm form_;
};

}  // namespace

std::unique_ptr<Kernel> cpu_product(const ProductForm& form) {
  return std::make_unique<CpuProduct>(form);
}

}  // namespace headrace
