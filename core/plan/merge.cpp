#include "core/plan/merge.hpp"

#include <utility>

#include "core/plan/lowering.hpp"
#include "core/plan/segments.hpp"
#include "core/plan/tiling.hpp"

namespace headrace {

Sweep merge_of(Task& task, Sweep& sweep, std::size_t number, const Limits& limits) {
  constexpr Index kWordBytes = 4;
  const Signature& signature = task.op->signature();
  const Index parts = parts_of_fold(sweep, task);
  const auto merger = task.op->merger(parts);
  const auto states_of = [&](Shape shape) {
    shape.insert(shape.begin(), parts);
    shape.push_back(signature.state_bytes / kWordBytes);
    return shape;
  };
  task.partial_states = {Stored::Kind::temporary, number,
                         Layout::c_order(DType::uint32, states_of(signature.shape))};

  const Node states{.dtype = DType::uint32, .shape = states_of(merger->signature().shape)};
  const Node merged{.dtype = signature.dtype,
                    .shape = merger->signature().shape,
                    .definition = Application{merger},
                    .inputs = {&states}};
  Root root{&merged, std::exchange(sweep.tiles[task.result].destinations, {})};
  for (Stored& destination : root.destinations) {
    destination.layout = Layout::c_order(merged.dtype, merged.shape);
    sweep.estimate.written_bytes -= static_cast<double>(destination.layout.bytes());
  }
  sweep.estimate.written_bytes += static_cast<double>(task.partial_states->layout.bytes());

  const Stored read{Stored::Kind::temporary, number, Layout::c_order(states.dtype, states.shape)};
  Sweep merge = lower({root}, {{&states, read}}).value_or(Sweep{});
  choose_tiling(merge, limits);
  merge.segments = 1;
  return merge;
}

}  // namespace headrace
