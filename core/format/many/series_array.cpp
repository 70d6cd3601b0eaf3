#include "core/format/many/series_array.hpp"

#include <algorithm>
#include <utility>

#include "core/format/many/member_cost.hpp"

namespace headrace {

Layout series_layout(const Layout& member, Index count) {
  // So few may all be open at once, and may therefore be larger than a tile.
  constexpr Index kMostUnfinished = 128;
  constexpr Index kWorthOpening = 256 * kKiB;  // modest, since every tile must hold as much
  Layout layout = member;
  if (member.is_flat()) {
    layout.chunks = chunks_worth_opening(member, count, kWorthOpening);
  } else {
    layout.chunks.resize(member.shape.size(), 1);
  }
  if (!member.is_flat() && count > kMostUnfinished) {
    layout.shards = layout.chunks;
    for (Axis axis = 0; axis < member.shape.size(); ++axis) {
      layout.shards[axis] = round_up(std::max<Index>(member.shape[axis], 1), layout.chunks[axis]);
    }
  }
  layout.shape.insert(layout.shape.begin(), count);
  layout.strides = c_strides(layout.shape);
  layout.offset = 0;
  layout.chunks.insert(layout.chunks.begin(), 1);
  if (!layout.shards.empty()) layout.shards.insert(layout.shards.begin(), 1);
  return layout;
}

SeriesArray::SeriesArray(FilePlan plan, Index count, std::shared_ptr<const SeriesDraft> draft)
    : plan_(std::move(plan)),
      layout_(series_layout(member_layout(), count)),
      draft_(std::move(draft)),
      cache_(
          member_layout().is_flat() ? kMembersKeptOpen : count,
          [this](Index number) { return open(number); },
          [this](Index number, const Member& member) { close(number, member); }) {}

void SeriesArray::read(const Box& /*box*/, std::byte* /*to*/, const Strides& /*strides*/,
                       Workspace /*workspace*/) const {
  throw Error(ErrorKind::internal, "a series was read while it was being written");
}

void SeriesArray::write(const Box& box, const std::byte* from, const Strides& strides,
                        Workspace workspace) {
  const Box part(box.begin() + 1, box.end());
  const Strides member_strides(strides.begin() + 1, strides.end());
  for (Index i = 0; i < box.front().count; ++i) {
    cache_.use(box.front().start + (i * box.front().step), [&](Member& member) {
      member.writer.array->write(part, from + (i * strides.front() * size_of(layout_.dtype)),
                                 member_strides, workspace);
      return count_written(member, part);
    });
  }
}

void SeriesArray::finish() {
  // Nothing is ever written to an empty member, but it has a header.
  const Index untouched = member_layout().bytes() == 0 ? layout_.shape.front() : 0;
  for (Index number = 0; number < untouched; ++number) close(number, open(number));
  cache_.close_all();
}

SeriesArray::Member SeriesArray::open(Index number) const {
  const auto file = member_layout().is_flat() ? draft_->share(number) : draft_->attempt(number);
  return {file, plan_.start(file), volume(member_layout().shape)};
}

void SeriesArray::close(Index number, const Member& member) const {
  const bool is_flat = member_layout().is_flat();
  if (!is_flat && member.unwritten > 0) return;
  if (member.writer.finish) member.writer.finish();
  if (!is_flat) draft_->adopt(number);
}

bool SeriesArray::count_written(Member& member, const Box& box) {
  std::vector<Index> corner(box.size());
  std::ranges::transform(box, corner.begin(), &Range::start);
  const std::scoped_lock lock(counting_);
  if (member.corners.insert(std::move(corner)).second) member.unwritten -= volume(shape_of(box));
  return member.unwritten == 0;
}

}  // namespace headrace
