#pragma once

#include <span>
#include <vector>

#include "core/device/kernel.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/rank/recipe.hpp"

namespace headrace::ranking {

/// Calls `visitor.operator()<T>()` for the element type T of a real dtype.
template <class Visitor>
void visit_real(DType dtype, const Visitor& visitor) {
  visit_dtype(dtype, [&]<class T>() {
    if constexpr (!ComplexNumber<T>) visitor.template operator()<T>();
  });
}

/// A launch's scratch, laid out.
struct Workspace {
  Workspace(const Recipe& recipe, const Launch& launch);

  /// For results of this shape, or of any less.
  static Index bytes(const Recipe& recipe, const Shape& results);

  /// The frame that the last kernel reads, with its results in blocks of this shape.
  [[nodiscard]] Frame in_blocks(const Shape& block) const;

  Frame padding{};
  std::vector<Spread> spreads;  // to run after the padding, in order
  Runs runs{};
  std::span<std::byte> rest;  // for the CPU's sliding windows
};

}  // namespace headrace::ranking
