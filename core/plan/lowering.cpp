#include "core/plan/lowering.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "core/base/error.hpp"
#include "core/plan/demand.hpp"
#include "core/plan/frame.hpp"
#include "core/plan/shared_loads.hpp"

namespace headrace {
namespace {

/// The loops past those that all the roots' frames begin with.
LoopSet unshared_loops(const std::vector<Root>& roots) {
  Shape grid = Frame(roots.front().node).grid;
  for (const Root& root : roots) {
    grid.erase(std::ranges::mismatch(grid, Frame(root.node).grid).in1, grid.end());
  }
  return ~LoopSet() << grid.size();
}

/// Whether the use sees the whole of a tile, forwards and in C order.
bool is_dense(const TileUse& use, const Tile& tile) {
  if (viewed_region(use.region, use.map) != tile.region) return false;
  std::vector<Axis> seen;
  for (const Axis axis : tile.order) {
    const AxisSource& source = use.map[axis];
    if (!source.axis || use.region[*source.axis].is_one_index()) continue;
    if (source.step < 0) return false;
    seen.push_back(*source.axis);
  }
  return std::ranges::is_sorted(seen) &&
         std::ssize(seen) + std::ranges::count_if(use.region, &Span::is_one_index) ==
             std::ssize(use.region);
}

class Lowering {
 public:
  Lowering(const StoredNodes& stored, LoopSet dropped) : stored_(&stored), dropped_(dropped) {}

  Sweep run(const std::vector<Root>& roots) {
    // Chains first, so that a fold of one reads its tile instead of evaluating it again.
    for (const bool operators : {false, true}) {
      for (const Root& root : roots) {
        if ((root.node->as<Application>() != nullptr) == operators) add_root(root, roots);
      }
    }
    share_loads(sweep_, exact_);
    return std::move(sweep_);
  }

 private:
  using Key = std::pair<const Node*, Region>;

  void add_root(const Root& root, const std::vector<Root>& roots) {
    const Frame frame(root.node, dropped_);
    sweep_.tiling.grid = frame.grid;
    const auto is_sibling = [&](const Root& other) {
      return other.node != root.node && other.node->inputs == root.node->inputs;
    };
    const Node* node = is_corner(root.node) ? root.node->inputs[0] : root.node;
    const std::size_t tile = frame.folds.empty() ? computed(node, frame.result)
                                                 : applied(root.node, frame.result, frame.folds,
                                                           std::ranges::any_of(roots, is_sibling));
    std::ranges::copy(root.destinations, std::back_inserter(sweep_.tiles[tile].destinations));
  }

  /// Whether the node is most of an operator's result, less the ends of its whole axes. It is then
  /// stored from that result's tile, which saves a copy on the device.
  [[nodiscard]] bool is_corner(const Node* node) const {
    const auto* view = node->as<View>();
    if (view == nullptr || stored_->contains(node->inputs[0])) return false;
    const Node* whole = node->inputs[0];
    const auto* application = whole->as<Application>();
    if (application == nullptr || whole->rank() != node->rank()) return false;
    for (Axis axis = 0; axis < node->rank(); ++axis) {
      const AxisSource kept = node->shape[axis] == 1 ? AxisSource{} : AxisSource{.axis = axis};
      const bool may_be_cut = std::ranges::count(application->op->signature().whole_axes, axis) > 0;
      if (view->map[axis] != kept || (node->shape[axis] != whole->shape[axis] && !may_be_cut)) {
        return false;
      }
    }
    return 4 * volume(whole->shape) <= 5 * volume(node->shape);
  }

  /// Any computed tile that holds the region of a node.
  std::size_t holding(const Node* node, const Region& wanted) {
    for (auto found = computed_.lower_bound({node, {}});
         found != computed_.end() && found->first.first == node; ++found) {
      if (contains(found->first.second, wanted)) return found->second;
    }
    return computed(node, wanted);
  }

  /// The tile of the region, with any axes that the node computes only whole.
  std::size_t computed(const Node* node, const Region& wanted) {
    const Region region = computed_region(node, wanted);
    if (const auto found = computed_.find({node, region}); found != computed_.end()) {
      return found->second;
    }
    if (sweep_.tiles.size() > kMaxSweepTiles) throw Unfusable{};
    if (node->as<Application>() != nullptr)
      return computed_[{node, region}] = applied(node, region, {}, false);
    const bool regroups = node->as<Restored>() != nullptr && !stored_->contains(node);
    return computed_[{node, region}] = regroups ? regrouped(node, region) : evaluated(node, region);
  }

  /// A new tile of a chain's values, even if the chain is only a view of another tile.
  std::size_t evaluated(const Node* node, const Region& region) {
    Task task;
    add_chain(task, node, region);
    return add_task(std::move(task), node->dtype, region);
  }

  std::size_t regrouped(const Node* node, const Region& region) {
    const Regrouping regrouping(node->inputs[0]->shape, node->shape);
    const std::optional<Region> needed = regrouping.needed(region);
    if (!needed) throw Unfusable{};
    const std::size_t tile = dense_use(node->inputs[0], *needed).tile;
    Task task{.spec = {.chain = {{Operand{}, node->dtype}}},
              .inputs = {{tile, {}, region, regrouping}},
              .domain = region};
    return add_task(std::move(task), node->dtype, region);
  }

  std::size_t applied(const Node* node, const Region& region, std::map<Axis, Span> folds,
                      bool input_is_shared) {
    Task task{.op = node->as<Application>()->op, .domain = region};
    const Signature& signature = task.op->signature();
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      const Node* input = node->inputs[i];
      const Region needed = needed_region(node, i, region, folds);
      if (signature.intake == Intake::chain) {
        if (input_is_shared && is_costly(input)) computed(input, needed);
        add_chain(task, input, needed);
        continue;
      }
      const bool as_it_lies = signature.intake == Intake::strided && !needs_evaluating(input);
      task.inputs.push_back(as_it_lies ? use_of(input, needed) : dense_use(input, needed));
      task.domain = task.inputs.front().region;
    }
    task.operations += signature.operations;
    for (const auto& [axis, span] : folds) task.folded.push_back(span);
    return add_task(std::move(task), node->dtype, region);
  }

  static bool needs_evaluating(const Node* node) {
    return node->is_elementwise() || node->as<Constant>() != nullptr;
  }

  /// Worth a trip through device memory, to evaluate once for several folds.
  static bool is_costly(const Node* node, int depth = 4) {
    return node->is_elementwise() &&
           (depth == 0 || std::ranges::any_of(node->inputs, [depth](const Node* input) {
              return is_costly(input, depth - 1);
            }));
  }

  TileUse dense_use(const Node* node, const Region& region) {
    if (needs_evaluating(node)) return {computed(node, region), identity_map(node->rank()), region};
    TileUse use = use_of(node, region);
    if (!is_dense(use, sweep_.tiles[use.tile])) {
      return {evaluated(node, region), identity_map(node->rank()), region};
    }
    exact_.insert(use.tile);
    return use;
  }

  TileUse use_of(const Node* node, const Region& region) {
    const auto* view = stored_->contains(node) ? nullptr : node->as<View>();
    const Node* viewed = view != nullptr ? node->inputs[0] : node;
    const AxisMap map = view != nullptr ? view->map : identity_map(node->rank());
    const Region needed = viewed_region(region, map);
    return {stored_->contains(viewed) ? loaded(viewed, needed) : holding(viewed, needed), map,
            region};
  }

  std::size_t loaded(const Node* node, const Region& region) {
    const auto [entry, is_new] = loaded_.try_emplace({node, region}, sweep_.tiles.size());
    if (is_new) {
      const Stored& source = stored_->at(node);
      sweep_.tiles.push_back({node->dtype, region, order_of(source.layout.strides), source});
    }
    return entry->second;
  }

  void add_chain(Task& task, const Node* node, const Region& region) {
    constexpr double kOperationsPerInstruction = 8;
    // The latest operator first: it may need a larger region of an earlier one, as in
    // m - filter(m), and that tile then serves both.
    std::vector<const Node*> leaves = chain_leaves(node);
    std::ranges::sort(leaves, std::greater{}, &Node::id);
    for (const Node* leaf : leaves) use_of(leaf, region);

    std::map<const Node*, std::size_t> emitted;
    add_instruction(task, node, region, emitted);
    task.domain = region;
    task.operations = kOperationsPerInstruction * static_cast<double>(task.spec.chain.size());

    const auto constants =
        std::ranges::count_if(task.spec.chain, [](const Instruction& instruction) {
          return std::holds_alternative<Constant>(instruction.action) ||
                 std::holds_alternative<Requirement>(instruction.action);
        });
    if (task.inputs.size() > kMaxChainOperands || std::cmp_greater(constants, kMaxChainConstants)) {
      throw Error(ErrorKind::invalid,
                  "an elementwise chain of {} arrays and {} numbers is past the limit of {} and {}",
                  task.inputs.size(), constants, kMaxChainOperands, kMaxChainConstants);
    }
  }

  std::size_t add_instruction(Task& task, const Node* node, const Region& region,
                              std::map<const Node*, std::size_t>& emitted) {
    if (const auto found = emitted.find(node); found != emitted.end()) return found->second;
    Instruction instruction{.dtype = node->dtype};
    if (const auto* constant = node->as<Constant>()) {
      instruction.action = *constant;
    } else if (!node->is_elementwise() || computed_.contains({node, region})) {
      instruction.action = Operand{task.inputs.size()};
      task.inputs.push_back(use_of(node, region));
    } else {
      for (const Node* input : node->inputs) {
        instruction.arguments.push_back(add_instruction(task, input, region, emitted));
      }
      if (const auto* function = node->as<ScalarFunction>()) instruction.action = *function;
      if (const auto* requirement = node->as<Requirement>()) instruction.action = *requirement;
    }
    task.spec.chain.push_back(std::move(instruction));
    return emitted[node] = task.spec.chain.size() - 1;
  }

  std::size_t add_task(Task task, DType dtype, const Region& region) {
    task.result = sweep_.tiles.size();
    sweep_.tiles.push_back({dtype, region, c_order(region.size())});
    return sweep_.tasks.emplace_back(std::move(task)).result;
  }

  const StoredNodes* stored_;
  LoopSet dropped_;
  Sweep sweep_;
  std::map<Key, std::size_t> computed_;
  std::map<Key, std::size_t> loaded_;
  std::set<std::size_t> exact_;  // tiles that an operator takes as they are
};

}  // namespace

std::optional<Sweep> lower(const std::vector<Root>& roots, const StoredNodes& stored,
                           LoopSet dropped) {
  try {
    return Lowering(stored, dropped | unshared_loops(roots)).run(roots);
  } catch (const Unfusable&) {
    return std::nullopt;
  }
}

}  // namespace headrace
