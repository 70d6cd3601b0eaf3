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

bool spans_segments(const Sweep& sweep, const Task& task) {
  const auto outer = sweep.tiling.outer_loop();
  return outer && sweep.tiling.moves(task.folded, *outer);
}

/// As many as leave each a few steps, and keep the states that they store a small part of the work.
Index segments_for(const Sweep& sweep) {
  constexpr Index kFewestSteps = 16;
  constexpr Index kMostSegments = 256;
  constexpr double kStateShare = 1.0 / 256;
  const auto outer = sweep.tiling.outer_loop();
  if (!outer) return 1;
  Index segments =
      std::min({sweep.tiling.count(*outer), sweep.tiling.steps() / kFewestSteps, kMostSegments});
  double state_bytes = 0;
  for (const Task& task : sweep.tasks) {
    if (!spans_segments(sweep, task)) continue;
    // A merger gives the result in a shape of its own, which only flat storage takes.
    const bool is_flat = std::ranges::all_of(sweep.tiles[task.result].destinations,
                                             &Layout::is_flat, &Stored::layout);
    if (!is_flat || !task.op->merger(segments)) return 1;
    const Signature& signature = task.op->signature();
    state_bytes += static_cast<double>(volume(signature.shape) * signature.state_bytes);
  }
  while (segments > 1 &&
         static_cast<double>(segments) * state_bytes > kStateShare * sweep.estimate.read_bytes) {
    segments /= 2;
  }
  return std::max<Index>(segments, 1);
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
  Planner(const Limits& limits, const std::set<std::size_t>& undivided)
      : limits_(&limits), undivided_(&undivided) {}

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

  [[nodiscard]] bool is_undivided(const Sweep& sweep) const {
    return std::ranges::any_of(sweep.storage(), [&](const Stored* stored) {
      return stored->kind == Stored::Kind::output && undivided_->contains(stored->number);
    });
  }

  void add_pass(Sweep sweep) {
    largest_read_ = std::max(largest_read_, sweep.estimate.read_bytes);
    Pass whole{.sweep = std::move(sweep)};
    Pass split = whole;
    split.sweep.segments = is_undivided(split.sweep) ? 1 : segments_for(split.sweep);
    for (Task& task : split.sweep.tasks) {
      if (split.sweep.segments == 1 || !spans_segments(split.sweep, task)) continue;
      split.closing.push_back(merge_of(task, split.sweep, next_states_++, *limits_));
    }
    const bool merges_fit = std::ranges::all_of(
        split.closing, [&](const Sweep& merge) { return fits(merge.estimate, *limits_); });
    plan_.passes.push_back(std::move(merges_fit ? split : whole));
  }

  const Limits* limits_;
  const std::set<std::size_t>* undivided_;
  Plan plan_;
  double largest_read_ = 0;
  std::size_t next_states_ = Graph::kMaxNodes;
};

}  // namespace

Plan make_plan(const std::vector<const Node*>& outputs, const Limits& limits,
               const std::map<std::size_t, Layout>& chunked,
               const std::set<std::size_t>& undivided) {
  std::vector<Root> roots;
  for (std::size_t number = 0; number < outputs.size(); ++number) {
    const Node* node = outputs[number];
    if (volume(node->shape) == 0) continue;
    const Layout layout =
        chunked.contains(number) ? chunked.at(number) : Layout::c_order(node->dtype, node->shape);
    roots.push_back({node, {{Stored::Kind::output, number, layout}}});
  }
  return Planner(limits, undivided).run(fuse(roots, limits));
}

}  // namespace headrace
