#include "core/stream/relay_plan.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numeric>

#include "core/base/alignment.hpp"
#include "core/base/error.hpp"
#include "core/plan/fusion.hpp"
#include "core/plan/merge.hpp"
#include "core/plan/tiling.hpp"

namespace headrace {
namespace {

double real(Index count) { return static_cast<double>(count); }
Index whole_bytes(double bytes) {
  return round_up(std::llround(std::ceil(bytes)), kBufferAlignment);
}

[[noreturn]] void refuse_unstreamable() {
  throw Error(ErrorKind::budget,
              "this job cannot follow its endless axis frame by frame within --device-memory");
}

class RelayPlanner {
 public:
  RelayPlanner(RelayPlan& plan, const Timeline& timeline, const Limits& limits)
      : plan_(&plan), timeline_(&timeline), limits_(&limits) {}

  void add(FusedSweep fused) {
    Stint stint{.sweep = std::move(fused.sweep), .stored = std::move(fused.stored)};
    stint.sweep.segments = 1;
    std::vector<Stint> merges;
    for (const Root& root : fused.roots) {
      const Node* folded = folded_stream(root.node, timeline_->courses());
      Strand strand{root, folded != nullptr ? folded : root.node};
      if (!timeline_->courses().contains(strand.growing)) continue;
      stint.loop = loop_along(stint.sweep, strand.growing, course_of(strand).axis);
      if (!stint.loop || stint.sweep.tiling.count(*stint.loop) == 1) refuse_unstreamable();
      folded != nullptr ? merges.push_back(merge_for(strand, stint.sweep)) : add_rings(strand);
      stint.strands.push_back(std::move(strand));
    }
    plan_->stints.push_back(std::move(stint));
    std::ranges::move(merges, std::back_inserter(plan_->stints));
  }

  /// Finds what finite results read of the rings, and how many frames they wait for.
  void keep_heads() {
    for (const Stint& stint : plan_->stints) {
      for (const Tile& tile : stint.sweep.tiles) {
        const auto ring =
            tile.source ? plan_->rings.find(key_of(*tile.source)) : plan_->rings.end();
        if (tile.source && ring != plan_->rings.end())
          keep_head(stint, tile, *tile.source, ring->second);
      }
    }
    // A part that slices have left empty would shorten those before it.
    const Courses& courses = timeline_->courses();
    const bool joins = std::ranges::any_of(courses, [&](const auto& entry) {
      const Node* node = entry.first;
      const AxisRule* rule =
          node->inputs.empty() ? nullptr : rule_along(node, node->inputs.size() - 1, courses);
      return rule != nullptr && rule->kind == AxisRule::Kind::part;
    });
    if (plan_->warm_up > 0 || joins) plan_->warm_up += timeline_->most_trimmed();
    for (auto& [key, ring] : plan_->rings) {
      if (key.first == Stored::Kind::input)
        ring.head = whole_bytes(real(plan_->warm_up) * ring.frame_bytes);
    }
  }

  /// A ring holds what its readers lag by once they have caught up, two of the longest steps that
  /// any stint takes, and its share of the flow.
  void size_rings(Index flow_bytes) {
    double frame_bytes = 0;
    for (const auto& [key, ring] : plan_->rings) frame_bytes += ring.frame_bytes;
    const double flow_frames = real(flow_bytes) / frame_bytes;
    double longest_step = 1;
    for (Stint& stint : plan_->stints) {
      if (!stint.loop) continue;
      const Course& course = course_of(stint.strands.front());
      const double step = real(course.frames) / real(course.indices);
      longest_step = std::max(longest_step, step);
      stint.set_stride(std::max<Index>(std::llround(std::floor(flow_frames / 2 / step)), 1),
                       *limits_);
      if (!fits(stint.sweep.estimate, *limits_)) refuse_unstreamable();
    }
    const std::map<StoredKey, Index> lags = steady_lags();
    for (auto& [key, ring] : plan_->rings) {
      ring.capacity =
          whole_bytes(real(lags.at(key)) + (ring.frame_bytes * ((2 * longest_step) + flow_frames)));
    }
  }

 private:
  [[nodiscard]] const Course& course_of(const Strand& strand) const {
    return timeline_->courses().at(strand.growing);
  }

  Stint merge_for(Strand& strand, Sweep& sweep) {
    Task& task = *std::ranges::find_if(sweep.tasks, [&](const Task& each) {
      return sweep.tiles[each.result].destinations == strand.root.destinations;
    });
    Stint merge{merge_of(task, sweep, next_states_++, *limits_)};
    if (!fits(merge.sweep.estimate, *limits_)) refuse_unstreamable();
    strand.states = task.partial_states;
    return merge;
  }

  void add_rings(const Strand& strand) {
    const Course& course = course_of(strand);
    for (const Stored& destination : strand.root.destinations) {
      const Layout& layout = destination.layout;
      if (layout.strides[course.axis] * layout.shape[course.axis] != volume(layout.shape)) {
        throw Error(ErrorKind::budget,
                    "this job would need a temporary whose endless axis is not its first; more "
                    "--device-memory, or a later transpose, may avoid that");
      }
      const Index row_bytes = layout.strides[course.axis] * size_of(layout.dtype);
      plan_->rings[key_of(destination)].frame_bytes =
          real(row_bytes) * real(course.indices) / real(course.frames);
    }
  }

  void keep_head(const Stint& stint, const Tile& tile, const Stored& source, RingPlan& ring) {
    const double half = ring.frame_bytes * real(timeline_->frames()) / 2;
    if (real(stint.hull(tile, source, {0, 1}).end) > half) refuse_unstreamable();
    const double end = real(stint.hull_from(tile, source, 0).end);
    if (end > half) return;
    ring.head = std::max(ring.head, whole_bytes(end));
    plan_->warm_up =
        std::max<Index>(plan_->warm_up, std::llround(std::ceil(end / ring.frame_bytes)));
  }

  /// Plays the job through for a large number of frames, with rings that never fill.
  [[nodiscard]] std::map<StoredKey, Index> steady_lags() const {
    const Index frames = round_down(timeline_->frames() / 4, timeline_->period());
    const Timeline::Moment moment = timeline_->at(frames);
    std::map<StoredKey, Index> filled;
    std::map<StoredKey, Index> lags;
    for (const auto& [key, ring] : plan_->rings) {
      if (key.first == Stored::Kind::input) filled[key] = frames * std::llround(ring.frame_bytes);
      lags[key] = 0;
    }
    const auto can_read = [&](const Stored& stored, Index end) {
      return !filled.contains(key_of(stored)) || end <= filled.at(key_of(stored));
    };
    for (const Stint& stint : plan_->stints) {
      if (!stint.loop) continue;
      const Index done = reach_of(stint, 0, settled_length(stint, *timeline_, moment), can_read,
                                  [](const Stored&, Index) { return true; });
      for (const auto& [key, end] : filled) {
        lags[key] = std::max(lags[key], end - plan_->first_needed(stint, done, key));
      }
      for (const Tile& tile : stint.sweep.tiles) {
        for (const Stored& to : tile.destinations)
          filled[key_of(to)] = stint.hull(tile, to, {0, done}).end;
      }
    }
    return lags;
  }

  RelayPlan* plan_;
  const Timeline* timeline_;
  const Limits* limits_;
  std::size_t next_states_ = Graph::kMaxNodes;
};

}  // namespace

RelayPlan::RelayPlan(const Timeline& timeline, const std::map<std::size_t, Index>& streams,
                     Index flow_bytes, const Limits& limits) {
  for (const auto& [number, bytes] : streams)
    rings[{Stored::Kind::input, number}].frame_bytes = real(bytes);
  std::vector<Root> roots;
  for (const Node* node : timeline.sketch().roots) {
    roots.push_back(
        {node, {{Stored::Kind::output, roots.size(), Layout::c_order(node->dtype, node->shape)}}});
  }
  RelayPlanner planner(*this, timeline, limits);
  for (FusedSweep& fused : fuse(roots, limits)) planner.add(std::move(fused));
  planner.keep_heads();
  planner.size_rings(flow_bytes);
}

Index RelayPlan::first_needed(const Stint& stint, Index done, const StoredKey& ring) const {
  Index first = Ring::kNothing;
  for (const Tile& tile : stint.sweep.tiles) {
    if (!tile.source || key_of(*tile.source) != ring) continue;
    const Hull rest = stint.hull_from(tile, *tile.source, done);
    if (rest.end > rings.at(ring).head) first = std::min(first, rest.begin);
  }
  return first;
}

Index reach_of(const Stint& stint, Index done, Index most, const Readiness& can_read,
               const Readiness& can_write) {
  const auto is_possible = [&](Index end) {
    return std::ranges::all_of(stint.sweep.tiles, [&](const Tile& tile) {
      const auto end_of = [&](const Stored& array) {
        return stint.hull(tile, array, {done, end - done}).end;
      };
      return (!tile.source || can_read(*tile.source, end_of(*tile.source))) &&
             std::ranges::all_of(tile.destinations,
                                 [&](const Stored& to) { return can_write(to, end_of(to)); });
    });
  };
  for (Index beyond = most + 1, reached = done; true;) {
    if (beyond - reached <= 1) return reached;
    const Index middle = std::midpoint(beyond, reached);
    (is_possible(middle) ? reached : beyond) = middle;
  }
}

}  // namespace headrace
