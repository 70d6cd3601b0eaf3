#pragma once

#include <cstdint>

#include "core/graph/graph.hpp"

namespace headrace {

/// A discrete Fourier transform of every line along one axis.
struct FourierTransform {
  enum class Kind : std::uint8_t {
    forward,
    inverse,
    from_real,  // forward, and gives the first length / 2 + 1 values
    to_real,    // inverse, and takes those
  };

  Kind kind{};
  Axis axis = 0;
  Index length = 0;  // at least 1; the input is cut or padded with zeros to suit
  double scale = 1;

  [[nodiscard]] bool is_inverse() const { return kind == Kind::inverse || kind == Kind::to_real; }
  [[nodiscard]] Index taken() const { return kind == Kind::to_real ? (length / 2) + 1 : length; }
  [[nodiscard]] Index given() const { return kind == Kind::from_real ? (length / 2) + 1 : length; }
};

/// `input` is complex, or float32 or float64 for a transform from real values.
const Node* fourier_transform(Graph& graph, const Node* input, const FourierTransform& transform);

}  // namespace headrace
