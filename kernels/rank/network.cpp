#include "kernels/rank/network.hpp"

#include <algorithm>
#include <bit>
#include <iterator>
#include <map>
#include <optional>
#include <span>

namespace headrace::ranking {
namespace {

using Action = Network::Action;
using Wire = std::size_t;           // the step that gives a value
using Wires = std::vector<Wire>;    // in rising order of their values
using Points = std::vector<Point>;  // in C order

/// What is known of all the windows of a part of the block.
struct Progress {
  Points seen;
  Wires candidates;  // of those seen, the ones that may have the rank
  Index rank = 0;    // among the candidates and the keys not yet seen
  std::optional<Wire> greatest;
};

Wires every_second(const Wires& wires, std::size_t first) {
  Wires taken;
  for (std::size_t i = first; i < wires.size(); i += 2) taken.push_back(wires[i]);
  return taken;
}

Wires slice(const Wires& wires, Index first, Index last) {
  return {wires.begin() + first, wires.begin() + std::min(last + 1, std::ssize(wires))};
}

Points points_of(const Footprint& footprint) {
  Points points;
  Point point(footprint.shape.size());
  for (const std::uint8_t is_taken : footprint.mask) {
    if (is_taken != 0) points.push_back(point);
    advance(point, footprint.shape);
  }
  return points;
}

/// What all the windows hold whose corners lie in a box.
Points shared_points(const Points& window, const Point& corner, const Shape& shape) {
  std::optional<Points> shared;
  Point offset(shape.size());
  do {
    Points moved = window;
    for (Point& point : moved) {
      for (Axis i = 0; i < point.size(); ++i) point[i] += corner[i] + offset[i];
    }
    std::erase_if(moved, [&](const Point& point) {
      return shared && !std::ranges::binary_search(*shared, point);
    });
    shared = std::move(moved);
  } while (advance(offset, shape));
  return *shared;
}

class Builder {
 public:
  Builder(const Footprint& footprint, Shape block, bool has_nan)
      : block_(std::move(block)), has_nan_(has_nan), window_(points_of(footprint)) {}

  Network build(Index rank) && {
    select(Point(block_.size()), block_, {.rank = rank});
    drop_unused_steps();
    return std::move(network_);
  }

 private:
  /// Equal steps are one, which is how neighbouring windows share their sorted rows and planes.
  Wire step(Action action, std::size_t a, std::size_t b) {
    const auto [found, is_new] = wires_.try_emplace({action, a, b}, network_.steps.size());
    if (is_new) network_.steps.push_back(found->first);
    return found->second;
  }

  Wire load(const Point& point) {
    const auto [found, is_new] = points_.try_emplace(point, network_.points.size());
    if (is_new) network_.points.push_back(point);
    return step(Action::load, found->second, 0);
  }

  /// Batcher's odd-even merge, for any two lengths.
  Wires merged(const Wires& a, const Wires& b) {
    if (a.empty() || b.empty()) return a.empty() ? b : a;
    if (a.size() == 1 && b.size() == 1) {
      const auto [first, second] = std::minmax(a[0], b[0]);
      return {step(Action::lesser, first, second), step(Action::greater, first, second)};
    }
    const Wires evens = merged(every_second(a, 0), every_second(b, 0));
    const Wires odds = merged(every_second(a, 1), every_second(b, 1));
    Wires all{evens[0]};
    for (std::size_t i = 0; all.size() < a.size() + b.size(); ++i) {
      const auto next = static_cast<Index>(i) + 1;
      const Wires pair =
          merged(i < odds.size() ? Wires{odds[i]} : Wires{}, slice(evens, next, next));
      all.insert(all.end(), pair.begin(), pair.end());
    }
    return all;
  }

  /// Places `first` to `last` of the merged list. What cannot land there is left out beforehand.
  Wires merged(const Wires& a, const Wires& b, Index first, Index last) {
    const Index below_a = std::max<Index>(0, first - std::ssize(b));
    const Index below_b = std::max<Index>(0, first - std::ssize(a));
    const Index below = below_a + below_b;
    return slice(merged(slice(a, below_a, last), slice(b, below_b, last)), first - below,
                 last - below);
  }

  /// The greatest `most` keys. The points are divided at multiples of powers of two, counted from
  /// where the block's windows all overlap, so that different sets have parts in common.
  Wires sorted(std::span<const Point> points, Index most) {
    if (points.size() <= 1) return points.empty() ? Wires{} : Wires{load(points[0])};
    const auto axis = static_cast<Axis>(std::ranges::mismatch(points.front(), points.back()).in1 -
                                        points.front().begin());
    const auto place = [&](const Point& point) {
      return static_cast<std::uint64_t>(point[axis] - (block_[axis] - 1));
    };
    const std::uint64_t bit = std::bit_floor(place(points.front()) ^ place(points.back()));
    const auto middle = std::ranges::partition_point(
        points, [&](const Point& point) { return ((place(point) ^ place(points[0])) & bit) == 0; });
    const Wires a = sorted({points.begin(), middle}, most);
    const Wires b = sorted({middle, points.end()}, most);
    const Index count = std::ssize(a) + std::ssize(b);
    return merged(a, b, std::max<Index>(0, count - most), count - 1);
  }

  void take_in(Progress& progress, Points shared) {
    Points fresh;
    std::ranges::set_difference(shared, progress.seen, std::back_inserter(fresh));
    if (fresh.empty()) return;
    const Index unseen = std::ssize(window_) - std::ssize(shared);
    const Index from_top =
        std::ssize(progress.candidates) + std::ssize(fresh) + unseen - progress.rank;
    const Wires added = sorted(fresh, from_top);
    progress.rank -= std::ssize(fresh) - std::ssize(added);
    const Index first = std::max<Index>(0, progress.rank - unseen);
    progress.candidates = merged(progress.candidates, added, first, progress.rank);
    progress.rank -= first;
    progress.greatest =
        progress.greatest ? step(Action::greater, *progress.greatest, added.back()) : added.back();
    progress.seen = std::move(shared);
  }

  void select(Point corner, Shape shape, Progress progress) {
    take_in(progress, shared_points(window_, corner, shape));
    if (volume(shape) == 1) {
      Wire wire = progress.candidates.front();
      if (has_nan_) wire = step(Action::unless_nan, wire, *progress.greatest);
      network_.results.push_back({corner, wire});
      return;
    }
    const auto axis = static_cast<Axis>(std::ranges::max_element(shape) - shape.begin());
    const Index whole = shape[axis];
    shape[axis] = whole / 2;
    select(corner, shape, progress);
    corner[axis] += whole / 2;
    shape[axis] = whole - (whole / 2);
    select(corner, shape, std::move(progress));
  }

  void drop_unused_steps() {
    std::vector<Network::Step> steps = std::move(network_.steps);
    std::vector<bool> is_used(steps.size());
    for (const Network::Result& result : network_.results) is_used[result.step] = true;
    for (Wire wire = steps.size(); wire-- > 0;) {
      const auto [action, a, b] = steps[wire];
      if (is_used[wire] && action != Action::load) is_used[a] = is_used[b] = true;
    }
    Wires renamed(steps.size());
    network_.steps.clear();
    for (Wire wire = 0; wire < steps.size(); ++wire) {
      if (!is_used[wire]) continue;
      renamed[wire] = network_.steps.size();
      const auto [action, a, b] = steps[wire];
      network_.steps.push_back(
          action == Action::load ? steps[wire] : Network::Step{action, renamed[a], renamed[b]});
    }
    for (Network::Result& result : network_.results) result.step = renamed[result.step];
  }

  Shape block_;
  bool has_nan_;
  Points window_;
  Network network_;
  std::map<Network::Step, Wire> wires_;
  std::map<Point, std::size_t> points_;
};

}  // namespace

Index Footprint::count() const { return std::ranges::count(mask, 1); }

Index Footprint::shared_by(const Shape& block) const {
  return std::ssize(shared_points(points_of(*this), Point(block.size()), block));
}

Network selection_network(const Footprint& footprint, Index rank, const Shape& block,
                          bool has_nan) {
  return Builder(footprint, block, has_nan).build(rank);
}

}  // namespace headrace::ranking
