#include "core/plan/fusion.hpp"

#include <algorithm>
#include <memory>
#include <ranges>
#include <set>
#include <span>

#include "core/graph/streams.hpp"
#include "core/plan/candidate.hpp"
#include "core/plan/cuts.hpp"
#include "core/plan/frame.hpp"
#include "core/plan/shared_loads.hpp"
#include "core/plan/tiling.hpp"
#include "core/plan/unfit.hpp"

namespace headrace {
namespace {

/// Worse from the first member on.
struct Cost {
  Index unfit = 0;      // sweeps that cannot run
  Index crosswise = 0;  // temporaries that no ring could hold
  Index overshoot = 0;  // bytes by which tiles pass the chunk that was asked for
  double seconds = 0;

  void operator+=(const Cost& other) {
    *this = {unfit + other.unfit, crosswise + other.crosswise, overshoot + other.overshoot,
             seconds + other.seconds};
  }
  auto operator<=>(const Cost&) const = default;
};

/// Whether the node has an endless axis, with another before it. The length that stands in for
/// that axis is far past any other.
bool lies_crosswise(const Node* node) {
  constexpr Index kLeastStandIn = Index{1} << 22;
  const auto longest = std::ranges::max_element(node->shape);
  return longest != node->shape.end() && *longest >= kLeastStandIn &&
         volume({node->shape.begin(), longest}) > 1 && reads_stream(node);
}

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

class Fusion {
 public:
  Fusion(const std::vector<Root>& outputs, const Limits& limits)
      : limits_(&limits), candidates_(cut_candidates(outputs)), crops_(crops_of(outputs)) {
    for (const auto& [node, destinations] : outputs) {
      auto& all = outputs_[node];
      all.insert(all.end(), destinations.begin(), destinations.end());
    }
  }

  /// Starts from the better of cutting everywhere and nowhere, and keeps each change that helps.
  Outline best() {
    constexpr Index kMostTrials = 32;
    NodeSet cuts(candidates_.begin(), candidates_.end());
    Outline best = outline(cuts);
    const auto consider = [&](NodeSet other) {
      Outline trial = outline(other);
      if (trial.cost >= best.cost) return;
      best = std::move(trial);
      cuts = std::move(other);
    };
    if (NodeSet straight = cuts; std::erase_if(straight, lies_crosswise) > 0) consider(straight);
    consider({});
    const Index batch = ceil_div(std::ssize(candidates_), kMostTrials);
    for (std::span rest(candidates_); !rest.empty() && !is_spent();) {
      const std::size_t count = std::min<std::size_t>(batch, rest.size());
      NodeSet toggled = cuts;
      for (const Node* node : rest.first(count)) {
        if (toggled.erase(node) == 0) toggled.insert(node);
      }
      consider(std::move(toggled));
      rest = rest.subspan(count);
    }
    // Of a result that is stored, as of a padded transform, only the part that is used need be.
    for (const Node* crop : crops_ | std::views::take(kMostTrials)) {
      NodeSet cropped = cuts;
      if (is_spent() || cropped.erase(crop->inputs[0]) == 0) continue;
      cropped.insert(crop);
      consider(std::move(cropped));
    }
    return best;
  }

  /// With nothing fused, which needs the least memory.
  Outline smallest() { return outline({candidates_.begin(), candidates_.end()}); }

  [[nodiscard]] FusedSweep fused(const Sweep& sweep, std::size_t level) const {
    const auto& [roots, stored] = origins_.at(&sweep);
    return {sweep, level, roots, stored};
  }

 private:
  /// Bounds the time of planning by a count, so that every worker still makes the same plan.
  [[nodiscard]] bool is_spent() const { return tiles_tried_ > 5000; }

  Outline outline(const NodeSet& cuts) {
    std::map<const Node*, Group, ById> alone;
    for (const auto& [node, destinations] : outputs_) add_root(node, cuts, alone);

    read_back_.clear();
    for (const auto& [node, group] : alone) {
      for (const Node* leaf : group.leaves) read_back_.insert(producer_of(leaf));
    }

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
    Outline whole = outline_of(groups, cuts);
    whole.cost.crosswise = std::ranges::count_if(
        read_back_, [](const Node* node) { return node != nullptr && lies_crosswise(node); });
    return whole;
  }

  /// Groups of different grids share a sweep at the price of whole axes, so each pair is tried.
  void join_unequal(std::vector<Group>& groups, const NodeSet& cuts) {
    constexpr int kMostFailures = 24;
    int failures = 0;
    for (std::size_t late = groups.size(); late-- > 1;) {
      for (std::size_t early = 0; early < late; ++early) {
        if (!groups[early].could_join(groups[late])) continue;
        if (failures == kMostFailures || is_spent()) return;
        Group both = groups[early];
        both.join(groups[late]);
        const Outline together = outline_of({both}, cuts);
        if (together.sweeps.size() > 1 ||
            together.cost >= outline_of({groups[early], groups[late]}, cuts).cost) {
          ++failures;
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
    if (cost_of(sweep.get()).unfit > 0 && roots.size() > 1) {
      const auto middle = roots.begin() + (std::ssize(roots) / 2);
      add_sweeps({roots.begin(), middle}, level, cuts, outline);
      add_sweeps({middle, roots.end()}, level, cuts, outline);
      return;
    }
    outline.sweeps.emplace_back(level, sweep);
    outline.cost += cost_of(sweep.get());
  }

  [[nodiscard]] Cost cost_of(const Sweep* sweep) const {
    if (sweep == nullptr || !fits(sweep->estimate, *limits_)) return {.unfit = 1};
    const Index largest = sweep->estimate.largest_tile_bytes;
    return {.overshoot = std::max<Index>(largest - limits_->chunk.value_or(largest), 0),
            .seconds = sweep->estimate.seconds};
  }

  std::shared_ptr<const Sweep> sweep_for(const std::vector<const Node*>& nodes,
                                         const NodeSet& cuts) {
    StoredNodes stored;
    std::vector<Root> roots;
    for (const Node* node : nodes) {
      roots.push_back({node, destinations_of(node)});
      for (const Node* leaf : leaves_of(node, cuts)) stored.emplace(leaf, storage_of(leaf));
    }
    std::vector<const Node*> key;
    for (const Root& root : roots) key.insert(key.end(), root.destinations.size(), root.node);
    key.push_back(nullptr);
    for (const auto& [leaf, storage] : stored) key.push_back(leaf);

    const auto [entry, is_new] = sweeps_.try_emplace(std::move(key));
    if (is_new) {
      entry->second = best_sweep(roots, stored);
      tiles_tried_ += entry->second ? entry->second->tiles.size() : kMaxSweepTiles;
      origins_[entry->second.get()] = {std::move(roots), std::move(stored)};
    }
    return entry->second;
  }

  /// Making some loops whole may let one load serve for several.
  [[nodiscard]] std::shared_ptr<const Sweep> best_sweep(const std::vector<Root>& roots,
                                                        const StoredNodes& stored) const {
    const auto tiled = [&](LoopSet dropped) -> std::shared_ptr<const Sweep> {
      std::optional<Sweep> sweep = lower(roots, stored, dropped);
      if (!sweep) return nullptr;
      choose_tiling(*sweep, *limits_);
      return std::make_shared<Sweep>(std::move(*sweep));
    };
    auto plain = tiled({});
    const LoopSet separating = plain ? separating_loops(*plain) : LoopSet();
    const auto shared = separating.any() ? tiled(separating) : nullptr;
    if (cost_of(shared.get()).unfit > 0) return plain;
    const auto rank = [&](const Sweep& sweep) {
      Cost cost = cost_of(&sweep);
      const Candidate candidate{sweep.tiling, sweep.estimate};
      cost.seconds = candidate.cost();
      return std::pair{candidate.holds_up_others(*limits_), cost};
    };
    return rank(*shared) < rank(*plain) ? shared : plain;
  }

  /// If it is read back, the first is flat.
  [[nodiscard]] std::vector<Stored> destinations_of(const Node* root) const {
    const auto found = outputs_.find(root);
    std::vector<Stored> all = found != outputs_.end() ? found->second : std::vector<Stored>();
    std::ranges::stable_partition(all, &Layout::is_flat, &Stored::layout);
    if (all.empty() || (read_back_.contains(root) && !all.front().layout.is_flat())) {
      all.insert(all.begin(),
                 {Stored::Kind::temporary, root->id, Layout::c_order(root->dtype, root->shape)});
    }
    return all;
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
  std::vector<const Node*> candidates_;
  std::vector<const Node*> crops_;
  std::map<const Node*, std::vector<Stored>, ById> outputs_;
  std::map<std::vector<const Node*>, std::shared_ptr<const Sweep>> sweeps_;
  std::map<const Sweep*, std::pair<std::vector<Root>, StoredNodes>> origins_;
  std::set<const Node*> read_back_;  // in the outline being made
  std::size_t tiles_tried_ = 0;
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
  for (const auto& [level, sweep] : outline.sweeps) sweeps.push_back(fusion.fused(*sweep, level));
  return sweeps;
}

}  // namespace headrace
