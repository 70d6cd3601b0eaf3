#include <algorithm>
#include <array>
#include <optional>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/rank/interpreter.hpp"
#include "kernels/rank/operator.hpp"
#include "kernels/rank/rows.hpp"
#include "kernels/rank/sliding.hpp"
#include "kernels/rank/vectors.hpp"

namespace headrace::ranking {
namespace {

constexpr Index kStretch = 256;

std::span<const Run> list_runs(const Workspace& space, int dimensions) {
  Run* end = space.runs.list;
  for (UInt32 element = 0; element < space.runs.volume; ++element) {
    const Run run = space.runs.starting_at(element, space.padding, dimensions);
    if (run.length > 0) *end++ = run;
  }
  return {space.runs.list, end};
}

/// The greatest of each window along a stretch. `absorb(best, keys, count, element)` takes in the
/// keys that lie under one element of the footprint.
template <class Key, class Absorb>
void find_greatest(const Recipe& recipe, const Frame& frame, const Place& place,
                   std::span<const Run> runs, Absorb absorb) {
  const UInt32 count = row_length(frame, place, recipe.dimensions());
  const Key* corner = static_cast<const Key*>(frame.keys) + place.key;
  std::array<Key, kStretch> best;
  std::fill_n(best.begin(), count, kBottom<Key>);
  UInt32 settled = 0;  // results that have the top key, as most soon do in a binary image
  for (const Run& run : runs) {
    for (UInt32 j = 0; j < run.length && settled < count; ++j) {
      absorb(&best[settled], corner + run.key + j + settled, count - settled, run.element + j);
      while (settled < count && best[settled] == kTop<Key>) ++settled;
    }
  }
  store_results(recipe.dtype, frame, place.result, best.data(), count);
}

void scan_windows(const Recipe& recipe, const Workspace& space, std::span<const Run> runs,
                  ThreadPool& pool) {
  Shape block(recipe.dimensions(), 1);
  block.back() = kStretch;
  const Frame frame = space.in_blocks(block);
  const auto flat = [](auto* best, const auto* keys, Index count, UInt32 /*element*/) {
    generate_row(best, count, [=](Index i) { return greater(best[i], keys[i]); });
  };
  const auto with_heights = [&](Int64* best, const Int64* keys, Index count, UInt32 element) {
    const double height = space.runs.heights[element];
    generate_row(best, count, [=](Index i) { return greater(best[i], raised(keys[i], height)); });
  };
  in_parts(pool, frame.block_count, 32, [&](UInt32 begin, UInt32 end) {
    for (UInt32 number = begin; number < end; ++number) {
      const Place place = frame.place_of(number, recipe.dimensions());
      if (recipe.method == Method::highest) {
        find_greatest<Int64>(recipe, frame, place, runs, with_heights);
      } else {
        visit_key(recipe,
                  [&]<class Key>() { find_greatest<Key>(recipe, frame, place, runs, flat); });
      }
    }
  });
}

/// Whether the network is quicker than sliding, by their measured costs in nanoseconds.
bool beats_sliding(const Recipe& recipe, const Interpreter& network) {
  const Index rows = recipe.box_volume() / recipe.axes.back().size;
  const double step = 0.045 * static_cast<double>(recipe.key_bytes());
  return step * static_cast<double>(network.steps_per_result()) < 28.0 * static_cast<double>(rows);
}

class CpuRankKernel final : public CpuKernel {
 public:
  explicit CpuRankKernel(const Recipe& recipe) : recipe_(recipe) {
    if (recipe.method != Method::network) return;
    network_.emplace(recipe.network());
    if (!recipe.is_extreme() && !beats_sliding(recipe, *network_)) network_.reset();
  }

  void run(const Launch& launch, ThreadPool& pool) const override {
    const Workspace space(recipe_, launch);
    make_keys(recipe_, space, pool);
    if (network_) {
      network_->run(recipe_, space, pool);
    } else if (recipe_.is_extreme()) {
      scan_windows(recipe_, space, list_runs(space, recipe_.dimensions()), pool);
    } else {
      slide_windows(recipe_, space, list_runs(space, recipe_.dimensions()), pool);
    }
  }

 private:
  Recipe recipe_;
  std::optional<Interpreter> network_;
};

}  // namespace

std::unique_ptr<Kernel> make_cpu_kernel(const Recipe& recipe) {
  return std::make_unique<CpuRankKernel>(recipe);
}

}  // namespace headrace::ranking
