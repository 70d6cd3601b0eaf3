#include "kernels/filter/oversized_box.hpp"

#include <algorithm>

#include "kernels/filter/long_box.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace::linear {
namespace {

/// A length of 2 or more after which a border that reflects or wraps repeats itself.
Index period_of(Border border, Index extent) {
  if (extent == 1) return 2;
  if (border == Border::wrap) return extent;
  return 2 * (border == Border::mirror ? extent - 1 : extent);
}

}  // namespace

bool is_oversized(const Stencil& box) {
  const Window& window = box.windows[0];
  return window.size > 4 * box.shape[window.axis];
}

const Node* apply_oversized_box(const Context& context, const std::string& name, const Stencil& box,
                                const Node* input) {
  Graph& graph = context.graph;
  const Window& window = box.windows[0];
  const Index extent = box.shape[window.axis];
  input = cast(graph, input, DType::float64);
  const auto sum_of = [&](Index size, Index before) {
    Stencil part = box;
    part.windows = {{window.axis, size, before, window.border}};
    part.input = part.held = part.sum = part.result = DType::float64;
    return apply_long_box(graph, name, part, input);
  };
  const Node* sum = nullptr;
  const auto add = [&](Index times, const Value& value) {
    if (times > 0) sum = context.numpy("add", {sum, context.numpy("multiply", {value, times})});
  };

  if (window.border == Border::nearest || window.border == Border::constant) {
    const auto beyond = [&](Index edge) -> Value {
      if (window.border == Border::constant) return box.outside;
      AxisMap map = identity_map(input->rank());
      map[window.axis] = {.offset = edge};
      return graph.view(input, map, input->shape);
    };
    const Index after = window.size - window.before - 1;
    const Index kept_before = std::min(window.before, extent);
    const Index kept_after = std::min(after, extent);
    sum = sum_of(kept_before + 1 + kept_after, kept_before);
    add(window.before - kept_before, beyond(0));
    add(after - kept_after, beyond(extent - 1));
  } else {
    const Index period = period_of(window.border, extent);
    const Index periods = (window.size / period) - 1;
    sum = sum_of(window.size - (periods * period), window.before % period);
    add(periods, sum_of(period, period / 2));
  }
  return context.numpy("divide", {sum, window.divisor});
}

}  // namespace headrace::linear
