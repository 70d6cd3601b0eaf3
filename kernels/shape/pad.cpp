#include <algorithm>
#include <array>

#include "core/expr/call.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/concatenate.hpp"
#include "kernels/shape/functions.hpp"

namespace headrace {
namespace {

constexpr std::array kModes{"constant", "edge", "reflect", "symmetric", "wrap"};

using Pair = std::vector<Argument>;  // for the start of an axis, and for its end

/// One value, one pair, or either for each axis.
std::vector<Pair> pairs_of(const Argument& argument, std::size_t rank) {
  std::vector<Argument> rows = argument.items();
  if (std::ranges::none_of(rows, &Argument::is<Sequence>)) rows = {argument};
  if (rows.size() == 1) rows.resize(rank, Argument(rows.front()));
  std::vector<Pair> pairs;
  for (const Argument& row : rows) {
    Pair& pair = pairs.emplace_back(row.items());
    if (pair.size() == 1) pair.push_back(pair.front());
    if (pair.size() != 2 || rows.size() != rank) {
      argument.must_be(fmt::format("a number, a pair, or a pair for each of {} axes", rank));
    }
  }
  return pairs;
}

/// The slices of `a` that continue it periodically over `count` indices from `first`, which may lie
/// before its start. A period is the array, and then `back` indices going backwards.
void add_periodic(Graph& graph, const Node* a, Axis axis, Index back, Index first, Index count,
                  std::vector<const Node*>& parts) {
  const Index extent = a->shape[axis];
  const Index period = extent + back;
  if (count / extent > static_cast<Index>(kMaxJoinedParts)) {
    refuse("padding of {} is past the limit of {} times the axis", count, kMaxJoinedParts);
  }
  for (Index done = 0; done < count; done += parts.back()->shape[axis]) {
    const Index phase = (((first + done) % period) + period) % period;
    const bool forwards = phase < extent;
    const Index length = std::min((forwards ? extent : period) - phase, count - done);
    const Index start = forwards ? phase : period - phase - (back == extent ? 1 : 0);
    parts.push_back(slice_along(graph, a, axis, start, length, forwards ? 1 : -1));
  }
}

/// Adds the parts that go before the start of an axis, or else after its end.
void add_margin(const Call& call, const Node* a, Axis axis, bool is_before, const Argument& given,
                const Argument& fill, std::vector<const Node*>& parts) {
  Graph& graph = call.graph;
  const std::string& mode = call["mode"].text();
  const Index extent = a->shape[axis];
  Shape shape = a->shape;
  const Index width = shape[axis] = given.integer();
  if (width < 0) given.must_be("0 or more");
  if (width == 0) return;
  check_shape(shape);
  if (mode == "constant") {
    const Node* value = to_array(graph, fill);
    if (value->rank() != 0) fill.must_be("a scalar");
    parts.push_back(filled(graph, value, a->dtype, shape));
  } else if (extent == 0) {
    refuse("an empty axis can be padded only in the mode 'constant'");
  } else if (mode == "edge" || extent == 1) {
    const Node* edge = slice_along(graph, a, axis, is_before ? 0 : extent - 1, 1);
    parts.push_back(graph.broadcast(edge, shape));
  } else {
    const Index mirrored = mode == "reflect" ? extent - 2 : extent;
    add_periodic(graph, a, axis, mode == "wrap" ? 0 : mirrored, is_before ? -width : extent, width,
                 parts);
  }
}

Value pad(const Call& call) {
  const Node* a = call.array("array");
  const std::string& mode = call["mode"].text();
  if (std::ranges::count(kModes, mode) == 0) {
    refuse_unknown({mode, {kModes.begin(), kModes.end()}}, "the mode '{}' is not supported", mode);
  }
  const Argument& given = call["constant_values"];
  if (mode != "constant" && !given.is<None>()) {
    refuse("constant_values has no meaning in the mode '{}'", mode);
  }
  const std::vector<Pair> widths = pairs_of(call["pad_width"], a->rank());
  const std::vector<Pair> values =
      pairs_of(given.is<None>() ? Argument(given.name(), 0) : given, a->rank());
  for (Axis axis = 0; axis < a->rank(); ++axis) {
    std::vector<const Node*> parts;
    add_margin(call, a, axis, true, widths[axis][0], values[axis][0], parts);
    parts.push_back(a);
    add_margin(call, a, axis, false, widths[axis][1], values[axis][1], parts);
    a = concatenated(call.graph, parts, axis);
  }
  return a;
}

}  // namespace

void add_pad(Catalog& catalog) {
  catalog.define("numpy.pad",
                 "array, pad_width, mode='constant', *, constant_values=None, !end_values=0, "
                 "!stat_length=None, !reflect_type='even'",
                 pad, "The modes are `constant`, `edge`, `reflect`, `symmetric` and `wrap`.");
}

}  // namespace headrace
