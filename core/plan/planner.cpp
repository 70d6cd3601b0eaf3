#include "core/plan/planner.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/plan/fusion.hpp"
#include "core/plan/merge.hpp"
#include "core/plan/tiling.hpp"

namespace headrace {
namespace {

double moved_bytes(const Sweep& sweep) {
  return sweep.estimate.read_bytes + sweep.estimate.written_bytes;
}

/// Notes when each temporary is spent, and the most that they take at once.
void plan_temporaries(Plan& plan) {
  struct Life {
    Index bytes;
    std::size_t first;
    std::size_t last;
  };
  std::map<std::size_t, Life> lives;
  const auto note = [&](const Sweep& sweep, std::size_t pass, std::size_t until) {
    for (const Stored* stored : sweep.storage()) {
      if (stored->kind != Stored::Kind::temporary) continue;
      Life& life =
          lives.try_emplace(stored->number, Life{stored->layout.bytes(), pass, 0}).first->second;
      life.last = std::max(life.last, until);
    }
  };
  for (std::size_t pass = 0; pass < plan.passes.size(); ++pass) {
    note(plan.passes[pass].sweep, pass, pass);
    // Finishing must be harmless to repeat, so it keeps what it reads.
    for (const Sweep& sweep : plan.passes[pass].closing) note(sweep, pass, pass + 1);
  }
  for (std::size_t pass = 0; pass < plan.passes.size(); ++pass) {
    Index bytes = 0;
    for (const auto& [number, life] : lives) {
      if (life.first <= pass && pass <= life.last) bytes += life.bytes;
      if (life.last == pass) plan.passes[pass].spent.push_back(number);
    }
    plan.peak_temporary_bytes = std::max(plan.peak_temporary_bytes, bytes);
  }
}

class Planner {
 public:
  Planner(const Limits& limits, const CutShards& shards) : limits_(&limits), shards_(&shards) {}

  Plan run(std::vector<FusedSweep> sweeps) {
    // The small ones of a level first, so that they can close the pass before. Those of the first
    // level have none before, and so go last.
    std::ranges::stable_sort(sweeps, {}, [](const FusedSweep& fused) {
      return std::pair{fused.level, moved_bytes(fused.sweep) * (fused.level == 0 ? -1 : 1)};
    });
    for (FusedSweep& fused : sweeps) {
      Sweep& sweep = fused.sweep;
      sweep.segments = 1;
      if (!plan_.passes.empty() && is_minor(sweep)) {
        plan_.passes.back().closing.push_back(std::move(sweep));
      } else {
        add_pass(std::move(sweep));
      }
    }
    if (plan_.passes.empty()) plan_.passes.emplace_back();
    plan_temporaries(plan_);
    return std::move(plan_);
  }

 private:
  /// Too small, beside the passes so far, to be called one.
  [[nodiscard]] bool is_minor(const Sweep& sweep) const {
    return moved_bytes(sweep) <= std::min(largest_read_ / 4, static_cast<double>(256 * kMiB));
  }

  void add_pass(Sweep sweep) {
    largest_read_ = std::max(largest_read_, sweep.estimate.read_bytes);
    Pass whole{.sweep = std::move(sweep)};
    Pass split = whole;
    divide(split.sweep, *limits_, *shards_);
    for (Task& task : split.sweep.tasks) {
      if (parts_of_fold(split.sweep, task) == 1) continue;
      split.closing.push_back(merge_of(task, split.sweep, next_states_++, *limits_));
    }
    const bool merges_fit = std::ranges::all_of(
        split.closing, [&](const Sweep& merge) { return fits(merge.estimate, *limits_); });
    plan_.passes.push_back(std::move(merges_fit ? split : whole));
  }

  const Limits* limits_;
  const CutShards* shards_;
  Plan plan_;
  double largest_read_ = 0;
  std::size_t next_states_ = Graph::kMaxNodes;
};

}  // namespace

Plan make_plan(const std::vector<const Node*>& outputs, const Limits& limits,
               const std::map<std::size_t, Layout>& chunked, const CutShards& shards) {
  std::vector<Root> roots;
  for (std::size_t number = 0; number < outputs.size(); ++number) {
    const Node* node = outputs[number];
    if (volume(node->shape) == 0) continue;
    const Layout layout =
        chunked.contains(number) ? chunked.at(number) : Layout::c_order(node->dtype, node->shape);
    roots.push_back({node, {{Stored::Kind::output, number, layout}}});
  }
  return Planner(limits, shards).run(fuse(roots, limits));
}

}  // namespace headrace
