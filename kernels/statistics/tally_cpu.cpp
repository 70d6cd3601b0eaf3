#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/common/batches.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/sort/keys.hpp"
#include "kernels/statistics/tally_kernel.hpp"

namespace headrace {
namespace {

/// A task's own counts, which reach the shared ones when their slots are needed, or at the end.
class CountCache {
 public:
  CountCache(UInt64* shared, UInt32 counters)
      : shared_(shared), slots_(std::bit_ceil(std::min(counters, kMostSlots))) {}

  void add(UInt32 counter, Int32 amount) {
    Slot& slot = slots_[counter & (slots_.size() - 1)];
    if (slot.owner != counter || std::abs(slot.count) > kNearlyFull) {
      flush(slot);
      slot = {counter, 0};
    }
    slot.count += amount;
  }

  void flush() const {
    for (const Slot& slot : slots_) flush(slot);
  }

 private:
  static constexpr UInt32 kMostSlots = 1U << 16U;
  static constexpr Int32 kNearlyFull = 1 << 30;

  struct Slot {
    UInt32 owner = 0;
    Int32 count = 0;
  };

  void flush(const Slot& slot) const {
    if (slot.count == 0) return;
    std::atomic_ref(shared_[slot.owner]).fetch_add(slot.count, std::memory_order_relaxed);
  }

  UInt64* shared_;
  std::vector<Slot> slots_;
};

void add_weight(const TallyTile& tile, UInt32 bin, UInt32 at, DType dtype, CountCache& cache) {
  const double weight = dtype == DType::float32 ? static_cast<const float*>(tile.weights)[at]
                                                : static_cast<const double*>(tile.weights)[at];
  tile.weigh(bin, weight, [&](UInt32 counter, Int32 amount) { cache.add(counter, amount); });
}

template <class Binner>
class CpuTally final : public CpuKernel {
 public:
  explicit CpuTally(const TallyRecipe& recipe)
      : recipe_(recipe),
        convert_(recipe.edges.value_or(recipe.dtype) == recipe.dtype
                     ? nullptr
                     : cast_function(recipe.dtype, *recipe.edges).loop) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kPerTask = 512 * kKiB;
    const TallyTile tile = recipe_.tile(launch);
    if (launch.first) std::fill_n(tile.counts, tile.counters, 0);
    in_ranges(pool, tile.elements(), kPerTask,
              [&](Index begin, Index end) { count(tile, begin, end); });
    if (launch.last && !launch.first) {
      std::copy_n(tile.counts, tile.counters, reinterpret_cast<UInt64*>(launch.result.data));
    }
  }

 private:
  using Value = typename Binner::Value;

  void count(const TallyTile tile, UInt32 begin, UInt32 end) const {
    constexpr UInt32 kBlock = 1024;
    const Binner binner(tile);
    CountCache cache(tile.counts, std::min(tile.counters, end - begin));
    std::array<Value, kBlock> converted{};
    for (UInt32 at = begin; at < end; at += kBlock) {
      const UInt32 size = std::min(kBlock, end - at);
      const void* block =
          static_cast<const std::byte*>(tile.values) + (at * size_of(recipe_.dtype));
      if (convert_ != nullptr) convert_(converted.data(), &block, size);
      const auto* values =
          convert_ != nullptr ? converted.data() : static_cast<const Value*>(block);
      for (UInt32 i = 0; i < size; ++i) {
        const UInt32 bin = tile.bin_of(binner, values[i], at + i);
        if (bin == kNoBin) continue;
        if (tile.weights == nullptr) {
          cache.add(bin, 1);
        } else {
          add_weight(tile, bin, at + i, *recipe_.weights, cache);
        }
      }
    }
    cache.flush();
  }

  TallyRecipe recipe_;
  ScalarFunction::Loop convert_;
};

template <class Binner>
std::unique_ptr<Kernel> tally_by(const TallyRecipe& recipe) {
  return std::make_unique<CpuTally<Binner>>(recipe);
}

}  // namespace

std::unique_ptr<Kernel> cpu_tally(const TallyRecipe& recipe) {
  if (recipe.edges == DType::float32) return tally_by<EdgeBinner<float>>(recipe);
  if (recipe.edges == DType::float64) return tally_by<EdgeBinner<double>>(recipe);
  if (recipe.edges == DType::int64) return tally_by<EdgeBinner<Int64>>(recipe);
  if (recipe.edges == DType::uint64) return tally_by<EdgeBinner<UInt64>>(recipe);
  return visit_key_type(recipe.dtype,
                        [&]<class Bits>() { return tally_by<DigitBinner<Bits>>(recipe); });
}

}  // namespace headrace
