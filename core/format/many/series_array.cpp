#include "core/format/many/series_array.hpp"

#include <algorithm>
#include <utility>

#include "core/format/many/member_cost.hpp"

namespace headrace {

bool stays_open(const Layout& member, Index count) {
  constexpr Index kMostUnfinished = 128;
  return !member.is_flat() && count <= kMostUnfinished;
}

Layout series_layout(const Layout& member, Index count) {
  constexpr Index kWorthOpening = 256 * kKiB;  // modest, since every tile must hold as much
  Layout layout = member;
  if (member.is_flat()) {
    layout.chunks = chunks_worth_opening(member, count, kWorthOpening);
  } else {
    layout.chunks.resize(member.shape.size(), 1);
  }
  if (!member.is_flat() && !stays_open(member, count)) {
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

SeriesArray::SeriesArray(FilePlan plan, Index count, std::shared_ptr<SeriesDraft> draft)
    : plan_(std::move(plan)),
      layout_(series_layout(member_layout(), count)),
      draft_(std::move(draft)),
      stays_open_(stays_open(member_layout(), count)),
      cache_(
          member_layout().is_flat() ? kMembersKeptOpen : count,
          [this](Index number) { return open(number); },
          [this](Index number, const Member& member) { close(number, member); }) {
  for (Index number = 0; stays_open_ && number < count; ++number) {
    cache_.use(number, [](const Member& /*member*/) { return false; });
  }
}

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
      return !stays_open_ && count_written(member, part);
    });
  }
}

void SeriesArray::finish() {
  // Nothing is ever written to an empty member, but it has a header.
  const Index untouched = member_layout().bytes() == 0 && !stays_open_ ? layout_.shape.front() : 0;
  for (Index number = 0; number < untouched; ++number) close(number, open(number));
  cache_.close_all();
}

SeriesArray::Member SeriesArray::open(Index number) const {
  const bool is_flat = member_layout().is_flat();
  const auto file = is_flat || stays_open_ ? draft_->share(number) : draft_->attempt(number);
  FileWriter writer = plan_.start(file, stays_open_ ? draft_->keep_ledger(number) : nullptr);
  // Now, since a checkpoint may cover its values while it is open, and nothing need open it again.
  if (is_flat && writer.finish) writer.finish();
  return {file, std::move(writer), volume(member_layout().shape)};
}

void SeriesArray::close(Index number, const Member& member) const {
  if (member_layout().is_flat() || (!stays_open_ && member.unwritten > 0)) return;
  if (member.writer.finish) member.writer.finish();
  if (!stays_open_) draft_->adopt(number);
}

bool SeriesArray::count_written(Member& member, const Box& box) {
  std::vector<Index> corner(box.size());
  std::ranges::transform(box, corner.begin(), &Range::start);
  const std::scoped_lock lock(counting_);
  if (member.corners.insert(std::move(corner)).second) member.unwritten -= volume(shape_of(box));
  return member.unwritten == 0;
}

}  // namespace headrace
