#include "core/plan/fusion.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <span>

#include "core/plan/frame.hpp"
#include "core/plan/tiling.hpp"
#include "core/plan/unfit.hpp"

namespace headrace {
namespace {

/// Ordered by id rather than by address, so that every worker makes the same plan.
struct ById {
  bool operator()(const Node* a, const Node* b) const { return a->id < b->id; }
};
using NodeSet = std::set<const Node*, ById>;

/// Worse from the first member on.
struct Cost {
  Index unfit = 0;      // sweeps that cannot run
  Index overshoot = 0;  // bytes by which tiles pass the chunk that was asked for
  double seconds = 0;

  auto operator<=>(const Cost&) const = default;
};

/// Roots that share a sweep, and the stored nodes that they read.
struct Group {
  std::size_t level = 0;
  Shape grid;
  NodeSet roots;
  NodeSet leaves;

  [[nodiscard]] bool could_join(const Group& other) const {
    return level == other.level && std::ranges::any_of(leaves, [&](const Node* leaf) {
             return other.leaves.contains(leaf);
           });
  }
  void join(const Group& other) {
    roots.insert(other.roots.begin(), other.roots.end());
    leaves.insert(other.leaves.begin(), other.leaves.end());
  }
};

struct Outline {
  Cost cost;
  std::vector<std::pair<std::size_t, std::shared_ptr<const Sweep>>> sweeps;  // by level
};

bool is_given(const Node* node) {
  return node->as<Source>() != nullptr || node->as<Literal>() != nullptr;
}

/// Whether the planner may choose between fusing the node and reading it from a temporary.
bool is_reshape(const Node* node) {
  return node->as<Restored>() != nullptr && node->shape != node->inputs[0]->shape;
}

/// The nodes under `root` at which its sweep stops and reads storage.
NodeSet leaves_of(const Node* root, const NodeSet& cuts) {
  NodeSet leaves;
  std::set<const Node*> seen;
  for (std::vector<const Node*> todo{root}; !todo.empty();) {
    const Node* node = todo.back();
    todo.pop_back();
    if (node->as<Constant>() != nullptr || !seen.insert(node).second) continue;
    const bool is_cut = node->as<Restored>() != nullptr ? !is_reshape(node) || cuts.contains(node)
                                                        : node != root && cuts.contains(node);
    if (is_given(node) || is_cut) {
      leaves.insert(node);
    } else {
      todo.insert(todo.end(), node->inputs.begin(), node->inputs.end());
    }
  }
  return leaves;
}

/// The root whose sweep stores a leaf, if the job computes it.
const Node* producer_of(const Node* leaf) {
  if (is_given(leaf)) return nullptr;
  return leaf->as<Restored>() != nullptr ? leaf->inputs[0] : leaf;
}

class Fusion {
 public:
  Fusion(const std::vector<Root>& outputs, const Limits& limits) : limits_(&limits) {
    for (const auto& [node, destinations] : outputs) {
      auto& all = outputs_[node];
      all.insert(all.end(), destinations.begin(), destinations.end());
    }
  }

  /// Starts from the better of cutting everywhere and nowhere, and keeps each change that helps.
  Outline best() {
    constexpr Index kMostTrials = 32;
    const std::vector<const Node*> candidates = inner_operators();
    NodeSet cuts(candidates.begin(), candidates.end());
    Outline best = outline(cuts);
    const auto consider = [&](NodeSet other) {
      Outline trial = outline(other);
      if (trial.cost >= best.cost) return;
      best = std::move(trial);
      cuts = std::move(other);
    };
    consider({});
    const Index batch = ceil_div(std::ssize(candidates), kMostTrials);
    for (std::span rest(candidates); !rest.empty();) {
      const std::size_t count = std::min<std::size_t>(batch, rest.size());
      NodeSet toggled = cuts;
      for (const Node* node : rest.first(count)) {
        if (toggled.erase(node) == 0) toggled.insert(node);
      }
      consider(std::move(toggled));
      rest = rest.subspan(count);
    }
    return best;
  }

  /// With nothing fused, which needs the least memory.
  Outline smallest() {
    const std::vector<const Node*> candidates = inner_operators();
    return outline({candidates.begin(), candidates.end()});
  }

 private:
  [[nodiscard]] std::vector<const Node*> inner_operators() const {
    NodeSet consumed;
    std::vector<const Node*> todo;
    todo.reserve(outputs_.size());
    for (const auto& [node, destinations] : outputs_) todo.push_back(node);
    while (!todo.empty()) {
      const Node* node = todo.back();
      todo.pop_back();
      if (is_reshape(node)) consumed.insert(node);
      for (const Node* input : node->inputs) {
        if (consumed.insert(input).second) todo.push_back(input);
      }
    }
    std::erase_if(consumed, [](const Node* node) {
      return node->as<Application>() == nullptr && !is_reshape(node);
    });
    return {consumed.begin(), consumed.end()};
  }

  Outline outline(const NodeSet& cuts) {
    std::map<const Node*, Group, ById> alone;
    for (const auto& [node, destinations] : outputs_) add_root(node, cuts, alone);

    std::vector<Group> groups;
    for (auto& [node, group] : alone) {
      // It may bridge several groups, as sum(x * y) does sum(x) and sum(y).
      std::erase_if(groups, [&joined = group](Group& other) {
        if (joined.grid != other.grid || !joined.could_join(other)) return false;
        joined.join(other);
        return true;
      });
      groups.push_back(std::move(group));
    }
    join_unequal(groups, cuts);
    std::ranges::stable_sort(groups, {}, &Group::level);
    return outline_of(groups, cuts);
  }

  /// Groups of different grids share a sweep at the price of whole axes, so each pair is tried.
  void join_unequal(std::vector<Group>& groups, const NodeSet& cuts) {
    constexpr std::size_t kMostGroups = 8;
    if (groups.size() > kMostGroups) return;
    for (std::size_t late = groups.size(); late-- > 1;) {
      for (std::size_t early = 0; early < late; ++early) {
        if (!groups[early].could_join(groups[late])) continue;
        Group both = groups[early];
        both.join(groups[late]);
        const Outline together = outline_of({both}, cuts);
        if (together.sweeps.size() > 1 ||
            together.cost >= outline_of({groups[early], groups[late]}, cuts).cost) {
          continue;
        }
        groups[early] = std::move(both);
        groups.erase(groups.begin() + static_cast<Index>(late));
        break;
      }
    }
  }

  Outline outline_of(const std::vector<Group>& groups, const NodeSet& cuts) {
    Outline outline;
    for (const Group& group : groups) {
      add_sweeps({group.roots.begin(), group.roots.end()}, group.level, cuts, outline);
    }
    return outline;
  }

  static std::size_t add_root(const Node* root, const NodeSet& cuts,
                              std::map<const Node*, Group, ById>& alone) {
    if (const auto found = alone.find(root); found != alone.end()) return found->second.level;
    Group group{.grid = Frame(root).grid, .roots = {root}, .leaves = leaves_of(root, cuts)};
    for (const Node* leaf : group.leaves) {
      if (const Node* producer = producer_of(leaf)) {
        group.level = std::max(group.level, add_root(producer, cuts, alone) + 1);
      }
    }
    return (alone[root] = std::move(group)).level;
  }

  /// Roots that do not fit together take a sweep for each half.
  void add_sweeps(const std::vector<const Node*>& roots, std::size_t level, const NodeSet& cuts,
                  Outline& outline) {
    const std::shared_ptr<const Sweep> sweep = sweep_for(roots, cuts);
    const bool runs = sweep && fits(sweep->estimate, *limits_);
    if (!runs && roots.size() > 1) {
      const auto middle = roots.begin() + (std::ssize(roots) / 2);
      add_sweeps({roots.begin(), middle}, level, cuts, outline);
      add_sweeps({middle, roots.end()}, level, cuts, outline);
      return;
    }
    outline.sweeps.emplace_back(level, sweep);
    if (!runs) {
      ++outline.cost.unfit;
      return;
    }
    const Index largest = sweep->estimate.largest_tile_bytes;
    outline.cost.overshoot += std::max<Index>(largest - limits_->chunk.value_or(largest), 0);
    outline.cost.seconds += sweep->estimate.seconds;
  }

  std::shared_ptr<const Sweep> sweep_for(const std::vector<const Node*>& nodes,
                                         const NodeSet& cuts) {
    StoredNodes stored;
    std::vector<Root> roots;
    for (const Node* node : nodes) {
      roots.push_back({node, destinations_of(node)});
      for (const Node* leaf : leaves_of(node, cuts)) stored.emplace(leaf, storage_of(leaf));
    }
    std::vector<const Node*> key = nodes;
    key.push_back(nullptr);
    for (const auto& [leaf, storage] : stored) key.push_back(leaf);

    const auto [entry, is_new] = sweeps_.try_emplace(std::move(key));
    if (auto sweep = is_new ? lower(roots, stored) : std::nullopt) {
      choose_tiling(*sweep, *limits_);
      entry->second = std::make_shared<Sweep>(std::move(*sweep));
    }
    return entry->second;
  }

  [[nodiscard]] std::vector<Stored> destinations_of(const Node* root) const {
    if (const auto found = outputs_.find(root); found != outputs_.end()) return found->second;
    return {{Stored::Kind::temporary, root->id, Layout::c_order(root->dtype, root->shape)}};
  }

  [[nodiscard]] Stored storage_of(const Node* leaf) const {
    if (const auto* source = leaf->as<Source>()) {
      return {Stored::Kind::input, source->input, source->layout};
    }
    const Layout layout = Layout::c_order(leaf->dtype, leaf->shape);
    const Node* producer = producer_of(leaf);
    if (producer == nullptr) return {Stored::Kind::literal, leaf->id, layout};
    const Stored written = destinations_of(producer).front();
    return {written.kind, written.number, layout};
  }

  const Limits* limits_;
  std::map<const Node*, std::vector<Stored>, ById> outputs_;
  std::map<std::vector<const Node*>, std::shared_ptr<const Sweep>> sweeps_;
};

}  // namespace

std::vector<FusedSweep> fuse(const std::vector<Root>& outputs, const Limits& limits) {
  Fusion fusion(outputs, limits);
  const Outline outline = fusion.best();
  if (outline.cost.unfit > 0) {
    std::vector<std::shared_ptr<const Sweep>> smallest;
    const Outline unfused = fusion.smallest();
    smallest.reserve(unfused.sweeps.size());
    for (const auto& [level, sweep] : unfused.sweeps) smallest.push_back(sweep);
    refuse_unfit(smallest, limits);
  }
  std::vector<FusedSweep> sweeps;
  sweeps.reserve(outline.sweeps.size());
  for (const auto& [level, sweep] : outline.sweeps) sweeps.push_back({*sweep, level});
  return sweeps;
}

}  // namespace headrace
