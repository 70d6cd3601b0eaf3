#pragma once

#include <vector>

#include "core/array/dtype.hpp"
#include "core/device/kernel.hpp"
#include "core/expr/definition.hpp"
#include "core/expr/promotion.hpp"

namespace headrace {

/// How one side of a product lies in its dense tile.
struct FactorForm {
  bool has_batch = false;  // if not, one matrix serves the whole of the other side's batch
  bool is_vector = false;
  bool transposed = false;
  bool conjugated = false;  // only if transposed, as in BLAS
};

/// What stays the same through all the steps of a product.
struct ProductForm {
  DType dtype{};
  Precision precision{};
  FactorForm a;
  FactorForm b;
  bool is_gram = false;  // one array times its own transpose

  /// The dtype in which sums are made and carried.
  [[nodiscard]] DType sum_dtype() const { return is_narrow(dtype) ? DType::float32 : dtype; }
};

/// A batch of matrices in memory. Distances are in elements.
struct Factor {
  const std::byte* data = nullptr;
  Index pitch = 0;   // between rows as they are stored
  Index stride = 0;  // between matrices; 0 where one serves all
  bool transposed = false;
  bool conjugated = false;

  [[nodiscard]] Index row_step() const { return transposed ? 1 : pitch; }
  [[nodiscard]] Index column_step() const { return transposed ? pitch : 1; }
};

/// `to` = `a` × `b`, plus `carried` if there is one. Both of those are dense, in C order.
struct Gemm {
  /// The sizes and layouts for tiles of these shapes, with no data.
  Gemm(const ProductForm& form, const Shape& a_tile, const Shape& result_tile);
  Gemm(const ProductForm& form, const Launch& launch);

  /// The same, with a batch against one matrix as one taller product where the layout allows.
  [[nodiscard]] Gemm stacked() const;
  /// `count` matrices of the batch.
  [[nodiscard]] Gemm matrices(Index first, Index count) const;
  [[nodiscard]] Index results() const { return batch * m * n; }

  DType dtype;
  DType to_dtype;  // `dtype` for a result, and the sums' for a state
  Index m = 1;
  Index n = 1;
  Index k = 1;
  Index batch = 1;
  Factor a;
  Factor b;
  bool is_mirrored = false;  // symmetric, or Hermitian if a side is conjugated
  const std::byte* carried = nullptr;
  std::byte* to = nullptr;
};

/// Few results cannot occupy a device, so a long k is cut into parts that are multiplied as a
/// batch. Their sums go to the start of the scratch, which needs this much room for them.
Index part_bytes(const ProductForm& form, const Gemm& largest);

Index shortest_part(const ProductForm& form);

struct GemmParts {
  GemmParts(const ProductForm& form, const Gemm& whole, Index shortest, std::byte* scratch);

  Index count = 0;  // none if cutting is not worth while
  std::vector<Gemm> products;
};

}  // namespace headrace
