#include "core/pipeline/schedule.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/plan/segments.hpp"

namespace headrace {
namespace {

bool is_empty(const Box& box) { return std::ranges::count(box, 0, &Range::count) > 0; }

/// The part of a resident tile that a use sees at this step.
TileView view_of(const TileUse& use, const Box& grid_box, const Tile& tile, const Box& held,
                 std::byte* data) {
  TileView view{data, box_at(use.region, grid_box), Strides(use.region.size(), 0)};
  if (is_empty(view.box)) return view;
  if (use.regrouping) {
    auto [offset, strides] = use.regrouping->place(use.region, grid_box);
    return {data + (offset * size_of(tile.dtype)), std::move(view.box), std::move(strides)};
  }
  const Strides strides = dense_strides(shape_of(held), tile.order);
  for (Axis axis = 0; axis < held.size(); ++axis) {
    const AxisSource& source = use.map[axis];
    Index first = source.offset;
    if (source.axis) {
      const Range& wanted = view.box[*source.axis];
      first += source.step * wanted.start;
      view.strides[*source.axis] = source.step * wanted.step / held[axis].step * strides[axis];
    }
    view.data += (first - held[axis].start) / held[axis].step * strides[axis] * size_of(tile.dtype);
  }
  return view;
}

}  // namespace

Schedule::Schedule(const Sweep& sweep, std::vector<Index> segments, std::byte* lease,
                   std::optional<Leg> leg)
    : sweep_(&sweep),
      segments_(std::move(segments)),
      lease_(lease),
      leg_(leg),
      hazards_(kFirstCompute + sweep.streams),
      residents_(sweep.tiles.size()) {
  enter_segment();
}

ScheduledStep Schedule::next() {
  Box grid_box;
  for (Axis loop = 0; loop < position_.size(); ++loop) {
    grid_box.push_back(sweep_->tiling.range(loop, position_[loop]));
  }
  if (leg_) {
    const Index tile = sweep_->tiling.tile[leg_->loop];
    const Index before = position_[leg_->loop] * tile;
    grid_box[leg_->loop] = {leg_->range.start + before, std::min(tile, leg_->range.count - before)};
  }

  ScheduledStep step{.compute = {hazards_.next_turn(kFirstCompute + (steps_ % sweep_->streams))}};
  for (std::size_t number = 0; number < sweep_->tiles.size(); ++number) {
    const Tile& tile = sweep_->tiles[number];
    const Box box = box_at(tile.region, grid_box);
    if (!tile.source || is_empty(box)) continue;
    if (!(number == sweep_->kept ? revisit(number, box) : renew(number, box))) continue;
    Transfer load{hazards_.next_turn(kLoads), &*tile.source, &tile.region, box, tile.order,
                  residents_[number].data};
    hazards_.writes(load.turn, load.data);
    step.compute.bytes += volume(shape_of(box)) * size_of(tile.dtype);
    step.loads.push_back(std::move(load));
  }
  for (std::size_t number = 0; number < sweep_->tasks.size(); ++number) {
    add_task(number, grid_box, step);
  }
  if (position_ == last_ && !leg_) step.end = {segments_[segment_], hazards_.barrier()};
  advance();
  return step;
}

Index Schedule::live_bytes() const {
  Index bytes = 0;
  for (const Task& task : sweep_->tasks) bytes += live_bytes(task);
  return bytes;
}

Index Schedule::live_bytes(const Task& task) const {
  const bool starts_afresh =
      position_ == first_ || (task.state.slots == 1 && fold_is_at(task, first_));
  return starts_afresh ? 0 : task.state.slots * task.state.slot_bytes;
}

std::vector<Transfer> Schedule::move_states(Queue queue) {
  static const Region kUnwrapped(1);
  std::vector<Transfer> transfers;
  Index offset = 0;
  for (const Task& task : sweep_->tasks) {
    const Index bytes = live_bytes(task);
    if (bytes == 0) continue;
    Turn turn = hazards_.next_turn(queue);
    for (Index number = 0; number < task.state.slots; ++number) {
      hazards_.writes(turn, slot(task.state, number));
    }
    transfers.push_back({std::move(turn), nullptr, &kUnwrapped, Box{Range{offset, bytes}},
                         c_order(1), slot(task.state, 0)});
    offset += bytes;
  }
  return transfers;
}

void Schedule::move_to(std::byte* lease) {
  lease_ = lease;
  hazards_ = Hazards(kFirstCompute + sweep_->streams);
  for (Resident& resident : residents_) resident.is_lost = true;
  kept_boxes_.clear();
}

void Schedule::add_task(std::size_t number, const Box& grid_box, ScheduledStep& step) {
  const Task& task = sweep_->tasks[number];
  const Tile& tile = sweep_->tiles[task.result];
  const Box box = box_at(tile.region, grid_box);
  if (is_empty(box)) return;
  Turn& turn = step.compute.turn;
  Launch launch{.domain = box_at(task.domain, grid_box),
                .result = {nullptr, box, dense_strides(shape_of(box), tile.order)}};

  if (task.state.slots > 0) {
    launch.state = state_of(task);
    launch.first = fold_is_at(task, first_);
    launch.last = fold_is_at(task, last_) && !task.partial_states;
    if (launch.first && task.partial_states && leg_ && leg_->resumes)
      load_state(task, launch, step);
    hazards_.writes(turn, launch.state);
    residents_[task.result].box.reset();
  }
  const bool was_stored = residents_[task.result].box == box;
  if (launch.last) {
    if (!renew(task.result, box)) return;
    launch.result.data = residents_[task.result].data;
    hazards_.writes(turn, launch.result.data);
  }
  for (const TileUse& use : task.inputs) {
    const Resident& resident = residents_[use.tile];
    launch.inputs.push_back(view_of(use, grid_box, sweep_->tiles[use.tile],
                                    resident.box.value_or(Box{}), resident.data));
    if (!is_empty(launch.inputs.back().box)) hazards_.reads(turn, resident.data);
  }
  // Each stream has its own scratch, and so needs no wait for it.
  launch.scratch = {slot(task.scratch, static_cast<Index>(turn.queue - kFirstCompute)),
                    static_cast<std::size_t>(task.scratch.slot_bytes)};
  if (!was_stored) add_stores(task, launch, step);
  step.compute.launches.emplace_back(number, std::move(launch));
}

void Schedule::load_state(const Task& task, Launch& launch, ScheduledStep& step) {
  static const Region kUnwrapped(kMaxRank + 2);
  const Box box = state_box(task, launch.result.box);
  Transfer load{hazards_.next_turn(kLoads), &*task.partial_states, &kUnwrapped, box,
                c_order(box.size()),        launch.state};
  hazards_.writes(load.turn, load.data);
  step.loads.push_back(std::move(load));
  launch.first = false;
}

Box Schedule::state_box(const Task& task, Box result) const {
  result.insert(result.begin(), {part_of_fold(*sweep_, task, segments_[segment_]), 1});
  result.push_back({0, task.partial_states->layout.shape.back()});
  return result;
}

void Schedule::add_stores(const Task& task, const Launch& launch, ScheduledStep& step) {
  const auto store = [&](const Stored& stored, const Box& box, std::byte* data) {
    Transfer transfer{hazards_.next_turn(kStores), &stored, nullptr, box,
                      c_order(box.size()),         data};
    hazards_.reads(transfer.turn, data);
    step.stores.push_back(std::move(transfer));
  };
  if (launch.last) {
    for (const Stored& destination : sweep_->tiles[task.result].destinations) {
      store(destination, launch.result.box, launch.result.data);
    }
  } else if (task.partial_states && fold_is_at(task, last_)) {
    store(*task.partial_states, state_box(task, launch.result.box), launch.state);
  }
}

bool Schedule::renew(std::size_t tile, const Box& box) {
  Resident& resident = residents_[tile];
  if (resident.box == box && !resident.is_lost) return false;
  resident.is_lost = false;
  const Buffer& buffer = sweep_->tiles[tile].buffer;
  resident.box = box;
  resident.data = slot(buffer, resident.fills++ % buffer.slots);
  return true;
}

bool Schedule::revisit(std::size_t tile, const Box& box) {
  const Tile& kept = sweep_->tiles[tile];
  const Index number = step_along(sweep_->tiling.recurring_loops(kept.region));
  residents_[tile] = {box, slot(kept.buffer, number)};
  return std::exchange(kept_boxes_[number], box) != box;
}

bool Schedule::fold_is_at(const Task& task, const std::vector<Index>& edge) const {
  return std::ranges::all_of(task.folded, [&](const Span& span) {
    return !span.loop || position_[*span.loop] == edge[*span.loop];
  });
}

std::byte* Schedule::state_of(const Task& task) const {
  const Region& result = sweep_->tiles[task.result].region;
  return slot(task.state, step_along(sweep_->tiling.interleaved_loops(task, result)));
}

Index Schedule::step_along(const std::vector<Axis>& loops) const {
  Index number = 0;
  for (const Axis loop : loops) number = (number * sweep_->tiling.count(loop)) + position_[loop];
  return number;
}

std::byte* Schedule::slot(const Buffer& buffer, Index number) const {
  return lease_ + buffer.offset + (number * buffer.slot_bytes);
}

void Schedule::enter_segment() {
  if (done()) return;
  const Tiling& tiling = sweep_->tiling;
  first_.assign(tiling.grid.size(), 0);
  last_.clear();
  for (Axis loop = 0; loop < first_.size(); ++loop) last_.push_back(tiling.count(loop) - 1);
  if (leg_) {
    last_[leg_->loop] = (leg_->range.count - 1) / tiling.tile[leg_->loop];
  } else {
    for (const Division& division : sweep_->divisions) {
      const Range tiles = tiles_of_segment(*sweep_, division.loop, segments_[segment_]);
      first_[division.loop] = tiles.start;
      last_[division.loop] = tiles.last();
    }
  }
  position_ = first_;
}

void Schedule::advance() {
  ++steps_;
  for (const Axis loop : std::views::reverse(sweep_->tiling.order)) {
    if (++position_[loop] <= last_[loop]) return;
    position_[loop] = first_[loop];
  }
  ++segment_;
  enter_segment();
}

}  // namespace headrace
