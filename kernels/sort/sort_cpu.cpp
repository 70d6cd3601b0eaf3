#include <algorithm>
#include <array>
#include <span>
#include <type_traits>
#include <utility>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/common/batches.hpp"
#include "kernels/sort/keys.hpp"
#include "kernels/sort/sort_kernel.hpp"

namespace headrace {
namespace {

using DigitCounts = std::span<UInt32, kSortDigits>;

DigitCounts counts_of(const RadixPass& pass, Index part) {
  return DigitCounts(pass.counts + (part * kSortDigits), kSortDigits);
}

/// Calls `visit(key, position)` for each element of a part.
template <class Bits, bool kWithPositions, class Visit>
void visit_part(const RadixPass& pass, Index index, const Visit& visit) {
  const RadixPass::Part part = pass.part(index);
  const auto* from = static_cast<const Bits*>(pass.from);
  if (pass.is_first()) {
    for (UInt32 at = part.begin; at < part.end; ++at) {
      visit(pass.code.encode(from[at]), at - part.line_start);
    }
    return;
  }
  for (UInt32 at = part.begin; at < part.end; ++at) {
    visit(from[at], kWithPositions ? pass.positions_from[at] : 0);
  }
}

// The passes come by value, so that no store can seem to change them.

template <class Bits>
[[gnu::flatten]] void count_digits(const RadixPass pass, Index part) {
  const DigitCounts counts = counts_of(pass, part);
  std::ranges::fill(counts, 0);
  visit_part<Bits, false>(pass, part, [&](Bits key, UInt32) { ++counts[pass.digit(key)]; });
}

/// Turns each count into the place of the first element that it counts.
void place_digits(const RadixPass& pass, Index line) {
  UInt32 place = line * pass.length;
  for (UInt32 digit = 0; digit < kSortDigits; ++digit) {
    for (Index part = line * pass.parts; part < (line + 1) * pass.parts; ++part) {
      place += std::exchange(counts_of(pass, part)[digit], place);
    }
  }
}

template <class Bits, bool kWithPositions>
[[gnu::flatten]] void move_by_digit(const RadixPass pass, Index part) {
  const DigitCounts places = counts_of(pass, part);
  pass.with_store<Bits, kWithPositions>([&](const auto& put) {
    visit_part<Bits, kWithPositions>(pass, part, [&](Bits key, UInt32 position) {
      put(places[pass.digit(key)]++, key, position);
    });
  });
}

template <class Bits, bool kWithPositions>
class CpuLongSort final : public CpuKernel {
 public:
  explicit CpuLongSort(const SortRecipe& recipe) : recipe_(recipe) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kPartsWanted = 64;
    const Index lines = recipe_.axes.in_tile(launch.inputs[0].box).count;
    for (const RadixPass& pass : recipe_.radix_passes(launch.inputs[0].data, launch.result.data,
                                                      launch.scratch.data(), lines, kPartsWanted)) {
      pool.parallel_for(lines * pass.parts, [&](Index part) { count_digits<Bits>(pass, part); });
      for (Index line = 0; line < lines; ++line) place_digits(pass, line);
      pool.parallel_for(lines * pass.parts,
                        [&](Index part) { move_by_digit<Bits, kWithPositions>(pass, part); });
    }
  }

 private:
  SortRecipe recipe_;
};

/// Sorts a few neighbouring lines at a time, in a dense copy that stays in cache.
template <class Bits, bool kWithPositions>
class CpuShortSort final : public CpuKernel {
 public:
  explicit CpuShortSort(const SortRecipe& recipe) : recipe_(recipe) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kElementsPerTask = 32 * kKiB;
    const TileLines lines = recipe_.axes.in_tile(launch.inputs[0].box);
    const Index per_task = ceil_div(kElementsPerTask, lines.length);
    in_ranges(pool, lines.count, per_task, [&](Index first, Index end) {
      const Index count = end - first;
      std::vector<Bits> values(count * lines.length);
      std::vector<Result> sorted(values.size());
      const auto* input = reinterpret_cast<const Bits*>(launch.inputs[0].data);
      auto* result = reinterpret_cast<Result*>(launch.result.data);
      visit(lines, first, count, [&](Index dense, Index at) { values[dense] = input[at]; });
      lines.length <= kMostCompared ? compare_all(values, sorted) : by_radix(values, sorted);
      visit(lines, first, count, [&](Index dense, Index at) { result[at] = sorted[dense]; });
    });
  }

 private:
  using Result = std::conditional_t<kWithPositions, Int64, Bits>;

  /// Up to this length, comparing every pair costs less than a table of digits does.
  static constexpr UInt32 kMostCompared = 64;

  /// In the order of the tile.
  template <class Visit>
  static void visit(const TileLines lines, Index first, Index count, const Visit& each) {
    if (lines.inner == 1) {
      for (Index i = 0; i < count * lines.length; ++i) each(i, (first * lines.length) + i);
      return;
    }
    for (UInt32 position = 0; position < lines.length; ++position) {
      for (Index line = 0; line < count; ++line) {
        each((line * lines.length) + position, lines.offset(first + line, position));
      }
    }
  }

  void compare_all(std::span<Bits> keys, std::span<Result> sorted) const {
    const KeyCode code = recipe_.code();
    const auto length = static_cast<UInt32>(recipe_.length);
    for (Bits& key : keys) key = code.encode(key);
    for (std::size_t start = 0; start < keys.size(); start += length) {
      const Bits* line = &keys[start];
      std::array<UInt8, kMostCompared> ties{};
      for (UInt32 i = 0; i < length; ++i) {
        UInt32 below = 0;
#pragma omp simd reduction(+ : below)
        for (UInt32 other = 0; other < length; ++other) below += line[other] < line[i] ? 1 : 0;
        sorted[start + below + ties.at(below)++] = kWithPositions ? i : code.decode(line[i]);
      }
    }
  }

  void by_radix(std::span<const Bits> values, std::span<Result> sorted) const {
    std::vector<std::byte> scratch(recipe_.radix_bytes(1));
    for (std::size_t start = 0; start < values.size(); start += recipe_.length) {
      for (const RadixPass& pass :
           recipe_.radix_passes(&values[start], &sorted[start], scratch.data(), 1, 1)) {
        count_digits<Bits>(pass, 0);
        place_digits(pass, 0);
        move_by_digit<Bits, kWithPositions>(pass, 0);
      }
    }
  }

  SortRecipe recipe_;
};

template <class Bits, bool kWithPositions>
std::unique_ptr<Kernel> sort_of(const SortRecipe& recipe) {
  if (recipe.is_long()) return std::make_unique<CpuLongSort<Bits, kWithPositions>>(recipe);
  return std::make_unique<CpuShortSort<Bits, kWithPositions>>(recipe);
}

}  // namespace

std::unique_ptr<Kernel> cpu_sort(const SortRecipe& recipe) {
  return visit_key_type(recipe.dtype, [&]<class Bits>() {
    return recipe.gives_positions ? sort_of<Bits, true>(recipe) : sort_of<Bits, false>(recipe);
  });
}

}  // namespace headrace
