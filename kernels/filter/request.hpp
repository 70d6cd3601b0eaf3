#pragma once

#include <complex>
#include <functional>
#include <vector>

#include "core/expr/call.hpp"
#include "kernels/filter/stencil.hpp"

namespace headrace::linear {

/// What every linear filter is given: `input`, `output` and `cval`.
struct Request {
  explicit Request(const Call& given, bool has_complex_weights = false);

  /// The real dtype that is worked in.
  [[nodiscard]] DType held() const;
  /// The same request for a result in the working precision, to be combined with others.
  [[nodiscard]] Request unrounded() const;
  /// As the dtype that was asked for. An integer rounds to nearest, and saturates.
  [[nodiscard]] const Node* rounded(const Node* values) const;

  /// The real request for the "real" or the "imag" part of the input.
  [[nodiscard]] Request part(std::string_view name) const;
  /// Applies a real filter to each part.
  [[nodiscard]] const Node* by_parts(
      const std::function<const Node*(const Request&)>& filter) const;

  /// Transposes the input to the order in which it lies, renumbers the windows' axes, and returns
  /// the transposition that undoes it.
  AxisOrder follow_memory(std::vector<Window>& windows);

  const Call* call;
  const Node* input;
  DType dtype;
  std::complex<double> outside;
};

/// From the call's `axes`, or else its `axis`.
std::vector<Axis> filtered_axes(const Call& call, std::size_t rank);

/// The window of `size` that SciPy's `origin` shifts.
Window window_of(Axis axis, Index size, const Argument& origin, Border border);

/// A number that is known before any work, perhaps NumPy's, as `sqrt(2)` is.
double known_real(const Argument& argument);

/// What a cast widened without loss, since a stencil converts as it loads. Otherwise, `node`.
const Node* unwidened(Graph& graph, const Node* node);

}  // namespace headrace::linear
