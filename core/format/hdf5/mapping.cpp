#include "core/format/hdf5/mapping.hpp"

#include <algorithm>
#include <ranges>

namespace headrace::hdf5 {
namespace {

/// The positions in a range that lie between a pattern's first index and its last.
Range positions_near(const Range& range, const Pattern& pattern) {
  const Index first = ceil_div(std::max<Index>(pattern.start - range.start, 0), range.step);
  const Index end =
      std::min(range.count, floor_div(pattern.end() - 1 - range.start, range.step) + 1);
  return {first, std::max<Index>(end - first, 0)};
}

/// Evenly spaced positions in a box, whose elements are evenly spaced in one row of the source.
struct Run {
  Range positions;
  Range indices;
  Index row = 0;

  bool extend(Index position, Index index, Index in_row) {
    if (positions.count == 0 || in_row != row) return false;
    if (positions.count == 1) {
      positions.step = position - positions.start;
      indices.step = index - indices.start;
    }
    if (position != positions.last() + positions.step || index != indices.last() + indices.step) {
      return false;
    }
    indices.count = ++positions.count;
    return true;
  }
};

/// `before` counts the target's elements ahead of this axis's first.
void for_each_run(const Range& range, const Pattern& target, const Pattern& source, Index before,
                  const auto& visit) {
  const Range near = positions_near(range, target);
  if (near.count == 0) return;
  if (target.is_dense() && source.is_dense() && target.length == source.length) {
    const Index rank = range.start + (near.start * range.step) - target.start;
    visit(Run{near, {source.start + rank, near.count, range.step}, before / source.length});
    return;
  }
  Run run;
  for (Index position = near.start; position <= near.last(); ++position) {
    const std::optional<Index> rank = target.rank_of(range.start + (position * range.step));
    if (!rank) continue;
    const Index index = source.at((before + *rank) % source.length);
    const Index row = (before + *rank) / source.length;
    if (run.extend(position, index, row)) continue;
    if (run.positions.count > 0) visit(run);
    run = {{position, 1}, {index, 1}, row};
  }
  if (run.positions.count > 0) visit(run);
}

std::vector<Axis> long_axes(const Selection& selection) {
  std::vector<Axis> axes;
  for (Axis axis = 0; axis < selection.size(); ++axis) {
    if (selection[axis].length > 1) axes.push_back(axis);
  }
  return axes;
}

}  // namespace

Index Pattern::count_below(Index index) const {
  const Index distance = std::max<Index>(index - start, 0);
  return (distance / stride * block) + std::min(distance % stride, block);
}

std::optional<Index> Pattern::rank_of(Index index) const {
  const Index rank = count_below(index);
  return rank < length && at(rank) == index ? std::optional(rank) : std::nullopt;
}

Shape shape_of_selection(const Selection& selection) {
  Shape shape;
  for (const Pattern& pattern : selection) shape.push_back(pattern.length);
  return shape;
}

class Mapping::Walk {
 public:
  Walk(const Mapping& mapping, const Box& box, const Strides& strides, const Transfer& transfer)
      : mapping_(mapping),
        box_(box),
        strides_(strides),
        transfer_(transfer),
        source_strides_(mapping.source_.size(), 1) {
    for (const Pattern& pattern : mapping.source_) source_box_.push_back({pattern.start, 1});
  }

  void loose_axes(std::size_t level, Index before, Index offset) {
    if (level == mapping_.loose_in_target_.size()) {
      paired_axes(0, before, offset);
      return;
    }
    const Axis axis = mapping_.loose_in_target_[level];
    const Pattern& pattern = mapping_.target_[axis];
    const Range near = positions_near(box_[axis], pattern);
    for (Index position = near.start; position <= near.last(); ++position) {
      if (const auto rank = pattern.rank_of(box_[axis].start + (position * box_[axis].step))) {
        loose_axes(level + 1, (before * pattern.length) + *rank,
                   offset + (position * strides_[axis]));
      }
    }
  }

 private:
  void paired_axes(std::size_t level, Index rows_before, Index offset) {
    if (level == mapping_.pairs_.size()) {
      transfer_(source_box_, offset, source_strides_);
      return;
    }
    const Axis axis = mapping_.pairs_[level].first;
    const Axis in_source = mapping_.pairs_[level].second;
    const Pattern& target = mapping_.target_[axis];
    for_each_run(box_[axis], target, mapping_.source_[in_source], rows_before * target.length,
                 [&](const Run& run) {
                   if (level == 0) choose_row(run.row);
                   source_box_[in_source] = run.indices;
                   source_strides_[in_source] = run.positions.step * strides_[axis];
                   paired_axes(level + 1, 0, offset + (run.positions.start * strides_[axis]));
                 });
  }

  void choose_row(Index row) {
    for (const Axis axis : std::views::reverse(mapping_.loose_in_source_)) {
      const Pattern& pattern = mapping_.source_[axis];
      source_box_[axis].start = pattern.at(row % pattern.length);
      row /= pattern.length;
    }
  }

  const Mapping& mapping_;
  const Box& box_;
  const Strides& strides_;
  const Transfer& transfer_;
  Box source_box_;
  Strides source_strides_;
};

Mapping::Mapping(Selection target, Selection source)
    : target_(std::move(target)), source_(std::move(source)), loose_in_source_(long_axes(source_)) {
  std::vector<Axis> unpaired = long_axes(target_);
  for (bool are_equal = true; are_equal && !unpaired.empty() && !loose_in_source_.empty();) {
    pairs_.emplace(pairs_.begin(), unpaired.back(), loose_in_source_.back());
    are_equal = target_[unpaired.back()].length == source_[loose_in_source_.back()].length;
    unpaired.pop_back();
    loose_in_source_.pop_back();
  }
  for (Axis axis = 0; axis < target_.size(); ++axis) {
    if (std::ranges::count(pairs_, axis, &std::pair<Axis, Axis>::first) == 0) {
      loose_in_target_.push_back(axis);
    }
  }
}

bool Mapping::may_touch(const Box& box) const {
  return std::ranges::equal(box, target_, [](const Range& range, const Pattern& pattern) {
    return range.last() >= pattern.start && range.start < pattern.end();
  });
}

bool Mapping::surely_covers(const Box& box) const {
  return std::ranges::equal(box, target_, [](const Range& range, const Pattern& pattern) {
    return pattern.rank_of(range.start) &&
           (range.count == 1 || (pattern.is_dense() && pattern.rank_of(range.last())));
  });
}

void Mapping::for_each_transfer(const Box& box, const Strides& strides,
                                const Transfer& transfer) const {
  Walk(*this, box, strides, transfer).loose_axes(0, 0, 0);
}

Shape Mapping::seen_chunks(const Shape& source_chunks) const {
  Shape chunks(target_.size(), 1);
  if (source_chunks.empty()) return chunks;
  for (const auto& [axis, in_source] : pairs_) {
    chunks[axis] = std::min(source_chunks[in_source], target_[axis].length);
  }
  // Where rows were regrouped, a chunk spreads over the axes further out.
  if (!pairs_.empty()) {
    Index rest = source_chunks[pairs_.front().second] / chunks[pairs_.front().first];
    for (const Axis axis : std::views::reverse(loose_in_target_)) {
      chunks[axis] = std::min(rest, target_[axis].length);
      rest /= chunks[axis];
    }
  }
  return chunks;
}

}  // namespace headrace::hdf5
