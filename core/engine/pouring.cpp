#include "core/engine/pouring.hpp"

#include <algorithm>
#include <utility>

#include "core/plan/segments.hpp"

namespace headrace {
namespace {

bool moves_with(const Region& region, Axis loop) {
  return std::ranges::any_of(region, [loop](const Span& span) { return span.loop == loop; });
}

/// Legs thinner than tiles would split chunks, make tiles small, or load again what does not move.
bool takes_thin_legs(const Sweep& sweep, Axis loop) {
  return sweep.tiling.steps() == sweep.tiling.count(loop) &&
         std::ranges::all_of(sweep.storage(),
                             [](const Stored* stored) { return stored->layout.is_flat(); }) &&
         std::ranges::all_of(sweep.tiles, [loop](const Tile& tile) {
           return !tile.source || moves_with(tile.region, loop);
         });
}

std::optional<InOrder> order_of(const Sweep& sweep, const Tile& tile, const Layout& layout,
                                Index flow_bytes) {
  const Axis axis = std::ranges::find_if(layout.shape, [](Index extent) { return extent > 1; }) -
                    layout.shape.begin();
  if (axis == layout.shape.size() || tile.region.size() != layout.shape.size()) return std::nullopt;
  const std::optional<Axis> loop = tile.region[axis].loop;
  // A sweep of one step has no outer loop, and any of its first will do.
  if (!loop || loop != sweep.tiling.outer_loop().value_or(sweep.tiling.order.front()))
    return std::nullopt;
  const auto keeps_states = [&](const Task& task) {
    return !task.partial_states && moves_with(task.folded, *loop);
  };
  if (std::ranges::any_of(sweep.tasks, keeps_states)) return std::nullopt;

  const Index row_bytes = layout.strides[axis] * size_of(layout.dtype);
  const Index length = sweep.tiling.tile[*loop];
  const Index rows = std::clamp<Index>(flow_bytes / 2 / row_bytes, 1, layout.shape[axis]);
  const Index least = takes_thin_legs(sweep, *loop) ? std::min(rows, length) : length;
  return InOrder{&sweep, *loop, row_bytes, std::max(round_down(rows, length), least)};
}

}  // namespace

std::map<std::size_t, InOrder> orders_in(const Plan& plan, const Destinations& destinations,
                                         Index flow_bytes) {
  std::map<std::size_t, InOrder> orders;
  const auto is_piped = [&](const Stored& stored) {
    return stored.kind == Stored::Kind::output && destinations.pipes().contains(stored.number);
  };
  for (const Sweep* sweep : plan.sweeps()) {
    for (const Tile& tile : sweep->tiles) {
      // What is read back must be kept.
      if (tile.source && is_piped(*tile.source)) orders.erase(tile.source->number);
      for (const Stored& to : tile.destinations) {
        const auto order =
            is_piped(to) ? order_of(*sweep, tile, to.layout, flow_bytes) : std::nullopt;
        if (order) orders[to.number] = *order;
      }
    }
  }
  return orders;
}

Pouring::Pouring(const Job& job, const Destinations& destinations,
                 std::map<std::size_t, InOrder> orders, Index flow_bytes, Runner& runner)
    : flow_bytes_(flow_bytes), runner_(&runner) {
  for (const auto& [number, output] : destinations.pipes()) {
    Spout spout{&output, &runner.drain_for(job.outputs[number].name, output.pipe)};
    if (orders.contains(number)) {
      spout.order = orders[number];
      runner.place(*spout.ring, 0, orders[number].ring_bytes());
    }
    spout.drain->attach(spout.ring, output.header);
    spouts_.emplace(number, std::move(spout));
  }
}

std::map<std::size_t, std::shared_ptr<Array>> Pouring::arrays() const {
  std::map<std::size_t, std::shared_ptr<Array>> arrays;
  for (const auto& [number, spout] : spouts_) {
    const Dense& dense = spout.output->dense;
    if (spout.order)
      arrays[number] = ring_array(spout.ring, dense.layout(), dense.encoding.byte_order);
  }
  return arrays;
}

void Pouring::run(const BoundSweep& bound, const std::vector<Index>& segments) {
  std::vector<Spout*> spouts;
  InOrder shortest{.stride = kMaxElements};
  for (auto& [number, spout] : spouts_) {
    if (!spout.order || spout.order->sweep != bound.sweep) continue;
    spouts.push_back(&spout);
    if (spout.order->stride <= shortest.stride) shortest = *spout.order;
  }
  if (spouts.empty()) {
    runner_->run(bound, segments);
    return;
  }
  const Tiling& tiling = bound.sweep->tiling;
  const Axis loop = shortest.loop;
  for (const Index segment : segments) {
    const Range tiles = tiles_of_segment(*bound.sweep, loop, segment);
    const Index begin = tiling.range(loop, tiles.start).start;
    const Index end = tiling.range(loop, tiles.last()).last() + 1;
    for (Index at = begin; at < end; at += shortest.stride) {
      run_leg(bound, segment, {loop, {at, std::min(shortest.stride, end - at)}, at > begin},
              spouts);
    }
  }
}

void Pouring::run_leg(const BoundSweep& bound, Index segment, const Leg& leg,
                      const std::vector<Spout*>& spouts) {
  const auto bytes_before = [](const Spout* spout, Index index) {
    return index * spout->order.value_or(InOrder{}).row_bytes;
  };
  for (const Spout* spout : spouts) {
    if (spout->ring->filled != bytes_before(spout, leg.range.start)) {
      throw Error(ErrorKind::invalid,
                  "the segments of a pass that writes a pipe run once, in order");
    }
    runner_->bell().wait(
        [&] { return bytes_before(spout, leg.range.last() + 1) <= spout->ring->limit(); });
  }
  runner_->run(bound, {segment}, leg);
  for (const Spout* spout : spouts) spout->ring->filled = bytes_before(spout, leg.range.last() + 1);
  runner_->bell().ring();
  for (const Spout* spout : spouts) {
    if (spout->ring->filled == spout->output->dense.layout().bytes()) spout->drain->close();
  }
}

void Pouring::finish(const Runner::Arrays& stored) {
  for (auto& [number, spout] : spouts_) {
    const Layout layout = spout.output->dense.layout();
    if (!spout.order && layout.bytes() > 0) {
      send(spout, *stored({Stored::Kind::output, number,
                           Layout::c_order(layout.dtype, {volume(layout.shape)})}));
    }
    spout.drain->close();
  }
  for (auto& [number, spout] : spouts_) spout.drain->finish();
}

void Pouring::send(Spout& spout, const Array& from) {
  const Layout& layout = from.layout();
  const Index size = size_of(layout.dtype);
  const Index capacity = round_up(std::min(flow_bytes_, layout.bytes()), 2 * kBufferAlignment);
  Ring& ring = *spout.ring;
  runner_->place(ring, 0, capacity);
  const RowCopy convert =
      converting_copy(layout.dtype, spout.output->dense.encoding.byte_order, nullptr);
  while (ring.filled < layout.bytes()) {
    const Index end = std::min(ring.filled + (capacity / 2), layout.bytes());
    runner_->bell().wait([&] { return end <= ring.limit(); });
    const Bytes run = ring.run(ring.filled, end);
    const Index count = std::ssize(run) / size;
    from.read({{ring.filled / size, count}}, run.data(), {1}, {});
    if (convert != nullptr) convert(run.data(), 1, run.data(), 1, count, size);
    ring.filled = end;
    runner_->bell().ring();
  }
}

}  // namespace headrace
