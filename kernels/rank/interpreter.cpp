#include "kernels/rank/interpreter.hpp"

#include <algorithm>

#include "kernels/rank/rows.hpp"
#include "kernels/rank/vectors.hpp"

namespace headrace::ranking {
namespace {

using Action = Network::Action;

constexpr Index kSlotBytes = 1024;

template <auto kFunction, class Key>
void along_row(Key* to, const Key* a, const Key* b, Index count) {
  generate_row(to, count, [a, b](Index i) { return kFunction(a[i], b[i]); });
}

UInt32 offset_of(const Point& point, const Frame& frame, UInt32 FrameAxis::* stride) {
  UInt32 offset = 0;
  for (Axis i = 0; i < point.size(); ++i) {
    offset += static_cast<UInt32>(point[i]) * (frame.axes[i].*stride);
  }
  return offset;
}

}  // namespace

Interpreter::Interpreter(Network network)
    : network_(std::move(network)), slots_(network_.steps.size()) {
  const std::vector<Network::Step>& steps = network_.steps;
  std::vector<Index> uses(steps.size());
  for (const Network::Result& result : network_.results) ++uses[result.step];
  for (const auto& [action, a, b] : steps) {
    if (action != Action::load) ++uses[a], ++uses[b];
  }
  std::vector<std::size_t> unused;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].action == Action::load) continue;
    if (unused.empty()) unused.push_back(slot_count_++);
    slots_[i] = unused.back();
    unused.pop_back();
    for (const std::size_t used : {steps[i].a, steps[i].b}) {
      if (--uses[used] == 0 && steps[used].action != Action::load) unused.push_back(slots_[used]);
    }
  }
}

template <class Key>
void Interpreter::run_blocks(const Recipe& recipe, const Frame& frame, UInt32 begin,
                             UInt32 end) const {
  // No wider than need be, or short rows would all fall in a few sets of the cache.
  const FrameAxis& row = frame.axes[recipe.dimensions() - 1];
  const std::size_t width = round_up(std::min(row.block, row.results), 32 / sizeof(Key));
  std::vector<Key> memory(slot_count_ * width);
  std::vector<const Key*> values(network_.steps.size());
  std::vector<UInt32> offsets;
  offsets.reserve(network_.points.size());
  for (const Point& point : network_.points) {
    offsets.push_back(offset_of(point, frame, &FrameAxis::key_stride));
  }
  for (UInt32 block = begin; block < end; ++block) {
    const Place place = frame.place_of(block, recipe.dimensions());
    const UInt32 count = row_length(frame, place, recipe.dimensions());
    const Key* corner = static_cast<const Key*>(frame.keys) + place.key;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto [action, a, b] = network_.steps[i];
      if (action == Action::load) {
        values[i] = corner + offsets[a];
        continue;
      }
      Key* to = &memory[slots_[i] * width];
      if (action == Action::lesser) along_row<lesser<Key>>(to, values[a], values[b], count);
      if (action == Action::greater) along_row<greater<Key>>(to, values[a], values[b], count);
      if (action == Action::unless_nan) along_row<unless_nan<Key>>(to, values[a], values[b], count);
      values[i] = to;
    }
    for (const auto& [point, step] : network_.results) {
      if (!std::equal(point.begin(), point.end(), place.left, std::less{})) continue;
      const UInt32 at = place.result + offset_of(point, frame, &FrameAxis::result_stride);
      store_results(recipe.dtype, frame, at, values[step], count);
    }
  }
}

void Interpreter::run(const Recipe& recipe, const Workspace& space, ThreadPool& pool) const {
  constexpr Index kStepsInTask = Index{1} << 14;
  Shape block = recipe.block;
  block.back() = kSlotBytes / recipe.key_bytes();
  const Frame frame = space.in_blocks(block);
  const Index most = std::max<Index>(8, kStepsInTask / std::ssize(network_.steps));
  in_parts(pool, frame.block_count, most, [&](UInt32 begin, UInt32 end) {
    visit_key(recipe, [&]<class Key>() { run_blocks<Key>(recipe, frame, begin, end); });
  });
}

}  // namespace headrace::ranking
