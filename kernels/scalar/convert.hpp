#pragma once

#include <optional>

#include "core/expr/value.hpp"

namespace headrace {

/// scalar::cast between two dtypes.
ScalarFunction cast_function(DType from, DType to);

const Node* cast(Graph& graph, const Node* node, DType dtype);

/// The same bits as another dtype of their size, which is not bool.
const Node* bit_cast(Graph& graph, const Node* node, DType dtype);

/// np.asarray. A Python int must fit `dtype`; everything else is cast to it.
const Node* to_array(Graph& graph, const Value& value, std::optional<DType> dtype = std::nullopt);

/// An array that holds `value` throughout.
const Node* filled(Graph& graph, const Value& value, DType dtype, const Shape& shape);

/// Of arrays with one shape, where `a` and `b` have one dtype.
const Node* select(Graph& graph, const Node* condition, const Node* a, const Node* b);

/// Of two float32 or float64 arrays with one shape.
const Node* complex_from(Graph& graph, const Node* re, const Node* im);

}  // namespace headrace
