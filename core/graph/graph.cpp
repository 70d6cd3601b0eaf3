#include "core/graph/graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>
#include <set>

#include "core/base/error.hpp"
#include "core/graph/streams.hpp"

namespace headrace {
namespace {

template <class Bytes>
std::string raw_text(const Bytes& bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string identity_of(const AxisMap& map) {
  std::string text = "view";
  for (const AxisSource& source : map) {
    fmt::format_to(std::back_inserter(text), " {}:{}:{}", source.axis.value_or(kMaxRank),
                   source.offset, source.step);
  }
  return text;
}

/// The map that adds and drops axes of extent 1, if the shapes differ in nothing else.
std::optional<AxisMap> map_of_unit_axes(const Shape& from, const Shape& to) {
  AxisMap map(from.size());
  Axis next = 0;
  for (Axis axis = 0; axis < from.size(); ++axis) {
    if (from[axis] == 1) continue;
    while (next < to.size() && to[next] == 1) ++next;
    if (next == to.size() || to[next] != from[axis]) return std::nullopt;
    map[axis].axis = next++;
  }
  return map;
}

bool is_identity(const AxisMap& map, const Shape& shape) {
  for (Axis axis = 0; axis < map.size(); ++axis) {
    if (shape[axis] != 1 && map[axis] != AxisSource{.axis = axis}) return false;
  }
  return true;
}

/// Whether the view shows every element exactly once.
bool is_shuffle(const Shape& from, const AxisMap& map, const Shape& to) {
  for (Axis axis = 0; axis < map.size(); ++axis) {
    if (from[axis] != (map[axis].axis ? to[*map[axis].axis] : 1)) return false;
  }
  return volume(from) == volume(to);
}

/// How many of a chain's leaves are further views of an array that it already has.
std::size_t repeated_leaves(const Node* chain) {
  const std::vector<const Node*> leaves = chain_leaves(chain);
  std::set<const Node*> arrays;
  for (const Node* leaf : leaves)
    arrays.insert(leaf->as<View>() != nullptr ? leaf->inputs[0] : leaf);
  return leaves.size() - arrays.size();
}

/// `reshaped`, where the shape may leave out a partial last row.
std::optional<Layout> reshaped_rows(Layout layout, Shape shape) {
  if (volume(layout.shape) == volume(shape)) return reshaped(layout, shape);
  // The strides are those of an array that goes on until its rows come out even.
  Index& extent = *std::ranges::find_if(layout.shape, [](Index each) { return each > 1; });
  const Index rows = shape.front();
  const Index row = volume(shape) / rows;
  extent = round_up(extent, row / std::gcd(row, volume(layout.shape) / extent));
  shape.front() = volume(layout.shape) / row;
  std::optional<Layout> longer = reshaped(layout, shape);
  if (longer) longer->shape.front() = rows;
  return longer;
}

/// The input that gives `leaf` in another shape through strides alone, if there is one.
std::optional<Source> reshaped_source(const Node* leaf, const Shape& shape) {
  const auto* view = leaf->as<View>();
  const auto* source = (view != nullptr ? leaf->inputs[0] : leaf)->as<Source>();
  if (source == nullptr || !source->layout.is_flat()) return std::nullopt;
  const auto layout = reshaped_rows(
      view != nullptr ? viewed(source->layout, view->map, leaf->shape) : source->layout, shape);
  if (!layout) return std::nullopt;
  return Source{source->input, *layout};
}

}  // namespace

const Node* Graph::source(std::size_t input, const Layout& layout) {
  // Flips and repeats become a view, so that storage is only ever read forwards.
  Layout forward = layout;
  AxisMap map = identity_map(layout.shape.size());
  for (Axis axis = 0; axis < map.size(); ++axis) {
    const Index last = layout.shape[axis] - 1;
    if (layout.strides[axis] == 0 && layout.is_flat()) {
      forward.shape[axis] = forward.strides[axis] = 1;
      map[axis] = {};
    } else if (layout.strides[axis] < 0) {
      forward.offset += last * layout.strides[axis];
      forward.strides[axis] = -layout.strides[axis];
      map[axis] = {axis, last, -1};
    }
  }
  const Node* node =
      intern(fmt::format("source {} {} {}", input, forward.offset, fmt::join(forward.strides, ",")),
             {.dtype = layout.dtype, .shape = forward.shape, .definition = Source{input, forward}});
  return view(node, map, layout.shape);
}

const Node* Graph::literal(DType dtype, const Shape& shape, std::vector<std::byte> bytes) {
  const std::string identity = "literal " + raw_text(bytes);
  return intern(identity,
                {.dtype = dtype, .shape = shape, .definition = Literal{std::move(bytes)}});
}

const Node* Graph::constant(DType dtype, const Constant& value, const Shape& shape) {
  return intern("constant " + raw_text(value.bytes),
                {.dtype = dtype, .shape = shape, .definition = value});
}

template <class Leaf>
const Node* Graph::rebuild_chain(const Node* node, const Shape& shape, Leaf leaf) {
  std::map<const Node*, const Node*> rebuilt;
  const auto rebuild = [&](const auto& self, const Node* old) -> const Node* {
    if (const auto* value = old->as<Constant>()) return constant(old->dtype, *value, shape);
    if (const auto found = rebuilt.find(old); found != rebuilt.end()) return found->second;
    if (!old->is_elementwise()) return rebuilt[old] = leaf(old);
    std::vector<const Node*> inputs;
    inputs.reserve(old->inputs.size());
    for (const Node* input : old->inputs) inputs.push_back(self(self, input));
    const auto* requirement = old->as<Requirement>();
    return rebuilt[old] = requirement != nullptr
                              ? require(inputs[0], inputs[1], requirement->reason)
                              : map(*old->as<ScalarFunction>(), std::move(inputs));
  };
  return rebuild(rebuild, node);
}

const Node* Graph::view(const Node* node, AxisMap map, const Shape& shape) {
  check_shape(shape);
  if (volume(shape) == 0) return constant(node->dtype, {}, shape);
  if (shape == node->shape && is_identity(map, shape)) return node;
  // Several views of a chain that is itself made of several views would multiply without end.
  constexpr std::size_t kMostRepeats = 16;
  const Node* chain = repeated_leaves(node) > kMostRepeats ? restored(node, node->shape) : node;
  const Node* result =
      rebuild_chain(chain, shape, [&](const Node* leaf) { return view_leaf(leaf, map, shape); });
  return is_shuffle(node->shape, map, shape) ? note_shuffle(result, node) : result;
}

const Node* Graph::note_shuffle(const Node* shuffled, const Node* original) {
  if (shuffled->id > original->id) originals_.try_emplace(shuffled, unshuffled(original));
  return shuffled;
}

const Node* Graph::unshuffled(const Node* node) const {
  const auto found = originals_.find(node);
  return found != originals_.end() ? found->second : node;
}

const Node* Graph::view_leaf(const Node* node, AxisMap map, const Shape& shape) {
  if (const auto* inner = node->as<View>()) {
    map = compose(inner->map, map);
    node = node->inputs[0];
  }
  // An axis of extent 1 follows nothing, which gives equal views one spelling.
  for (AxisSource& source : map) {
    if (!source.axis || shape[*source.axis] == 1) source = {.offset = source.offset};
  }
  if (shape == node->shape && is_identity(map, shape)) return node;
  const std::string identity = identity_of(map);
  return intern(identity, {0, node->dtype, shape, View{std::move(map)}, {node}});
}

const Node* Graph::broadcast(const Node* node, const Shape& shape) {
  if (node->shape == shape) return node;
  AxisMap map(node->rank());
  for (Axis axis = 0; axis < map.size(); ++axis) {
    if (node->shape[axis] != 1) map[axis].axis = axis + shape.size() - node->rank();
  }
  return view(node, map, shape);
}

const Node* Graph::transpose(const Node* node, const AxisOrder& order) {
  AxisMap map(order.size());
  Shape shape;
  for (const Axis axis : order) {
    map[axis].axis = shape.size();
    shape.push_back(node->shape[axis]);
  }
  return view(node, map, shape);
}

const Node* Graph::reshape(const Node* node, const Shape& shape) {
  check_shape(shape);
  if (volume(shape) == 0) return constant(node->dtype, {}, shape);
  if (const auto map = map_of_unit_axes(node->shape, shape)) return view(node, *map, shape);
  // At another length of the stream, the same reshape may drop elements.
  return reads_stream(node) ? regroup(node, shape) : note_shuffle(regroup(node, shape), node);
}

const Node* Graph::regroup(const Node* node, const Shape& shape) {
  if (const auto* listed = node->as<Literal>()) return literal(node->dtype, shape, listed->bytes);
  const auto in_place = [&](const Node* leaf) { return reshaped_source(leaf, shape).has_value(); };
  if (std::ranges::all_of(chain_leaves(node), in_place)) {
    return rebuild_chain(node, shape, [&](const Node* leaf) {
      const Source found = reshaped_source(leaf, shape).value_or(Source{});
      return source(found.input, found.layout);
    });
  }
  return restored(node, shape);
}

const Node* Graph::restored(const Node* node, const Shape& shape) {
  const Node* stored = node->as<Restored>() != nullptr ? node->inputs[0] : node;
  return intern("restored", {0, node->dtype, shape, Restored{}, {stored}});
}

const Node* Graph::map(const ScalarFunction& function, std::vector<const Node*> arguments) {
  const Shape& shape = arguments.front()->shape;
  if (std::ranges::all_of(arguments, [](const Node* n) { return n->as<Constant>() != nullptr; })) {
    std::vector<const void*> values;
    values.reserve(arguments.size());
    for (const Node* argument : arguments) values.push_back(argument->as<Constant>()->bytes.data());
    Constant result;
    function.loop(result.bytes.data(), values.data(), 1);
    return constant(function.result, result, shape);
  }
  return intern("map " + function.symbol,
                {0, function.result, shape, function, std::move(arguments)});
}

const Node* Graph::require(const Node* value, const Node* holds, const char* reason) {
  if (const auto* known = holds->as<Constant>()) {
    if (known->bytes[0] != std::byte{0} || volume(holds->shape) == 0) return value;
    throw Error(ErrorKind::invalid, "{}", reason);
  }
  return intern(std::string("require ") + reason,
                {0, value->dtype, value->shape, Requirement{reason}, {value, holds}});
}

const Node* Graph::apply(std::shared_ptr<const Operator> op, std::vector<const Node*> inputs) {
  const Signature& signature = op->signature();
  check_shape(signature.shape);
  if (volume(signature.shape) == 0) return constant(signature.dtype, {}, signature.shape);
  const std::string identity = fmt::format("apply {} {}", signature.name, signature.settings);
  return intern(identity, {0, signature.dtype, signature.shape, Application{std::move(op)},
                           std::move(inputs)});
}

void Graph::add_caution(Caution caution) {
  const auto is_same = [&](const Caution& other) {
    return other.flags == caution.flags && other.text == caution.text;
  };
  if (std::ranges::none_of(cautions_, is_same)) cautions_.push_back(std::move(caution));
}

std::vector<Caution> Graph::cautions_for(std::vector<const Node*> results) const {
  std::set<const Node*> needed;
  while (!results.empty()) {
    const Node* node = results.back();
    results.pop_back();
    if (needed.insert(node).second) std::ranges::copy(node->inputs, std::back_inserter(results));
  }
  std::vector<Caution> found = cautions_;
  std::erase_if(found, [&](const Caution& caution) { return !needed.contains(caution.subject); });
  return found;
}

const Node* Graph::intern(const std::string& identity, Node node) {
  std::string key = fmt::format("{}{}", name_of(node.dtype), to_string(node.shape));
  std::size_t depth = 0;
  for (const Node* input : node.inputs) {
    fmt::format_to(std::back_inserter(key), "{},", input->id);
    depth = std::max(depth, depths_[input->id] + 1);
  }
  key += identity;
  if (const auto found = interned_.find(key); found != interned_.end()) return found->second;

  check_shape(node.shape);
  if (nodes_.size() == kMaxNodes) {
    throw Error(ErrorKind::invalid, "the job is past the limit of {} operations", kMaxNodes);
  }
  if (depth > kMaxDepth) {
    throw Error(ErrorKind::invalid, "the job is past the limit of {} operations in a row",
                kMaxDepth);
  }
  node.id = nodes_.size();
  depths_.push_back(depth);
  return interned_[std::move(key)] = &nodes_.emplace_back(std::move(node));
}

}  // namespace headrace
