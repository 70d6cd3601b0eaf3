#include "kernels/rank/request.hpp"

#include <algorithm>

#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/filter/arguments.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/known.hpp"

namespace headrace::ranking {
namespace {

constexpr Index kMostInWindow = Index{1} << 24;

/// The array that is given for a parameter, if any, with an axis for each that is filtered.
const Node* window_array(const Call& call, const char* name, std::size_t axes, DType dtype) {
  if (!call.has(name) || call[name].is<None>()) return nullptr;
  const Node* array = call.array(name);
  if (array->rank() != axes || volume(array->shape) == 0 || is_complex(array->dtype)) {
    refuse("{} must be a real array of {} dimensions that is not empty, not {}", name, axes,
           Value(array).describe());
  }
  return cast(call.graph, array, dtype);
}

Shape given_sizes(const Call& call, std::size_t axes) {
  Shape sizes;
  for (const Argument& size : per_axis(call["size"], axes)) {
    sizes.push_back(size.integer());
    if (sizes.back() < 1 || sizes.back() > kMostInWindow) {
      size.must_be(fmt::format("from 1 to {}", kMostInWindow));
    }
  }
  return sizes;
}

/// The shape on which the size, the footprint and the heights agree, of those that are given.
Shape agreed_shape(const Call& call, const Request& request) {
  std::vector<std::pair<const char*, Shape>> shapes;
  if (!call["size"].is<None>()) shapes.emplace_back("size", given_sizes(call, request.axes.size()));
  if (request.footprint != nullptr) shapes.emplace_back("footprint", request.footprint->shape);
  if (request.heights != nullptr) shapes.emplace_back("structure", request.heights->shape);
  if (shapes.empty()) refuse("{} needs a size or a footprint", call.name());
  for (const auto& [name, shape] : shapes) {
    if (shape == shapes[0].second) continue;
    refuse("{} gives a window of {}, but {} one of {}", shapes[0].first,
           to_string(shapes[0].second), name, to_string(shape));
  }
  return shapes[0].second;
}

/// Sets the sizes and origins, and what is known of the footprint.
void place(Request& request, const Shape& sizes, const Argument& origin) {
  const std::vector<Argument> origins = per_axis(origin, sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Index half = sizes[i] / 2;
    const Index given = origins[i].integer();
    const Index shift = sizes[i] == 1 ? 0 : given;
    if (shift < -half || shift >= sizes[i] - half) {
      origins[i].must_be(
          fmt::format("from {} to {} for a size of {}", -half, sizes[i] - half - 1, sizes[i]));
    }
    request.along.push_back({sizes[i], half + shift});
  }
  if (request.footprint == nullptr) return;
  if (const auto values = known_values(request.footprint)) {
    request.count = std::ranges::count(*values, 1.0);
    if (request.count == std::ssize(*values)) request.footprint = nullptr;
  }
}

}  // namespace

Request Request::grey(const Call& call, const Node* input) {
  Request request{.axes = call.has("axes") ? call["axes"].axes(input->rank())
                                           : std::vector{call["axis"].axis(input->rank())},
                  .outside = call["cval"].real()};
  const std::size_t axes = request.axes.size();
  request.footprint = window_array(call, "footprint", axes, DType::boolean);
  request.heights = window_array(call, "structure", axes, DType::float64);
  place(request, agreed_shape(call, request), call["origin"]);
  const std::vector<Argument> modes = per_axis(call["mode"], axes);
  for (std::size_t i = 0; i < axes; ++i) request.along[i].border = border_of(modes[i]);
  return request;
}

Request Request::binary(const Call& call, const Node* input) {
  Request request{.axes = call["axes"].axes(input->rank()),
                  .outside = call["border_value"].flag() ? 1.0 : 0.0};
  request.footprint = window_array(call, "structure", request.axes.size(), DType::boolean);
  if (request.footprint == nullptr) {
    request.footprint = binary_structure(call.graph, std::ssize(request.axes), 1);
  }
  place(request, Shape(request.footprint->shape), call["origin"]);
  for (WindowAxis& axis : request.along) axis.border = Border::constant;
  return request;
}

Request Request::mirrored(const Context& context) const {
  Request mirror = *this;
  for (WindowAxis& axis : mirror.along) axis.before = axis.after();
  for (const Node** array : {&mirror.footprint, &mirror.heights}) {
    if (*array != nullptr) *array = context.numpy("flip", {*array});
  }
  return mirror;
}

Window Request::by_axes(std::size_t dimensions) const {
  Window window{std::vector<WindowAxis>(dimensions), outside};
  for (std::size_t i = 0; i < axes.size(); ++i) window.axes[axes[i]] = along[i];
  return window;
}

Window Request::by_footprint(Graph& graph, std::size_t dimensions) const {
  // Origins do follow `axes`, unless that names them all.
  const Window given = axes.size() < dimensions ? by_axes(dimensions) : Window{along};
  Window window = by_axes(dimensions);
  std::vector<Axis> rising = axes;
  std::ranges::sort(rising);
  Shape sizes(dimensions, 1);
  AxisMap map;
  Index elements = 1;
  for (std::size_t i = 0; i < rising.size(); ++i) {
    WindowAxis& axis = window.axes[rising[i]];
    const Index origin = given.axes[rising[i]].before - (given.axes[rising[i]].size / 2);
    axis.size = sizes[rising[i]] = along[i].size;
    axis.before = (axis.size / 2) + origin;
    if (axis.before < 0 || axis.after() < 0) {
      refuse("origin {} is outside a size of {} along axis {}", origin, axis.size, rising[i]);
    }
    if (axis.size > kMostInWindow / elements) {
      refuse("the window is past the limit of {} elements", kMostInWindow);
    }
    elements *= axis.size;
    map.push_back({rising[i]});
  }
  if (footprint != nullptr) window.footprint = graph.view(footprint, map, sizes);
  if (heights != nullptr) window.heights = graph.view(heights, map, sizes);
  return window;
}

const Node* real_input(const Call& call) {
  const Node* input = call.array("input");
  if (is_complex(input->dtype)) call["input"].must_be("real");
  return input;
}

const Node* binary_structure(Graph& graph, Index dimensions, Index connectivity) {
  const Shape shape(dimensions, 3);
  std::vector<std::byte> bytes;
  Shape position(dimensions);
  do {
    const Index steps = dimensions - std::ranges::count(position, 1);
    bytes.push_back(steps <= connectivity ? std::byte{1} : std::byte{0});
  } while (advance(position, shape));
  return graph.literal(DType::boolean, shape, std::move(bytes));
}

}  // namespace headrace::ranking
