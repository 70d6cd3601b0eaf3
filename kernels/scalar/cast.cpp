#include <fmt/core.h>

#include <algorithm>

#include "kernels/scalar/convert.hpp"
#include "kernels/scalar/loops.hpp"

namespace headrace {
namespace {

template <class To>
struct CastTo {
  To operator()(auto x) const { return scalar::cast<To>(x); }
};

struct Where {
  auto operator()(bool condition, auto a, auto b) const { return scalar::where(condition, a, b); }
};

}  // namespace

ScalarFunction cast_function(DType from, DType to) {
  const std::string symbol = fmt::format("cast<{}>", type_name(to));
  return visit_dtype(to, [&]<class To>() {
    return visit_dtype(from,
                       [&]<class From>() { return scalar_function<CastTo<To>, From>(symbol); });
  });
}

const Node* cast(Graph& graph, const Node* node, DType dtype) {
  return node->dtype == dtype ? node : graph.map(cast_function(node->dtype, dtype), {node});
}

const Node* bit_cast(Graph& graph, const Node* node, DType dtype) {
  if (node->dtype == dtype) return node;
  const auto loop = visit_dtype(dtype, []<class To>() -> ScalarFunction::Loop {
    return [](void* result, const void* const* arguments, Index count) {
      std::copy_n(static_cast<const std::byte*>(*arguments), count * sizeof(To),
                  static_cast<std::byte*>(result));
    };
  });
  return graph.map({fmt::format("bit_cast<{}>", type_name(dtype)), dtype, loop}, {node});
}

const Node* select(Graph& graph, const Node* condition, const Node* a, const Node* b) {
  const ScalarFunction where =
      visit_dtype(a->dtype, []<class T>() { return scalar_function<Where, bool, T, T>("where"); });
  return graph.map(where, {condition, a, b});
}

const Node* complex_from(Graph& graph, const Node* re, const Node* im) {
  return graph.map(HEADRACE_LOOPS(2, make_complex).at(re->dtype), {re, im});
}

}  // namespace headrace
