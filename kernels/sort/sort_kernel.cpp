#include "kernels/sort/sort_kernel.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/alignment.hpp"
#include "kernels/sort/keys.hpp"

namespace headrace {
namespace {

constexpr Index kPartUnit = radix_batch(1);
constexpr Index kMostParts = 1024;
constexpr Index kWordBytes = sizeof(UInt32);

/// Two copies of the keys take turns, and so do two of the positions. The result is one of them.
struct RadixBuffers {
  Index keys;
  Index positions;
  Index counts;
  Index batch_counts;

  RadixBuffers(const SortRecipe& recipe, Index lines)
      : keys(round_up(lines * recipe.length * size_of(recipe.dtype), kBufferAlignment)),
        positions(round_up(lines * recipe.length * kWordBytes, kBufferAlignment)),
        counts(std::min(lines + kMostParts, lines * ceil_div(recipe.length, kPartUnit)) *
               kSortDigits * kWordBytes),
        batch_counts(lines * recipe.batches() * kSortDigits * kWordBytes) {}
};

}  // namespace

KeyCode SortRecipe::code() const {
  KeyCode code = key_code(dtype);
  if (gives_positions && is_inexact(dtype)) code.also_zero = code.sign;
  return code;
}

double SortRecipe::operations() const {
  return is_long() ? 400.0 * static_cast<double>(size_of(dtype)) : 100.0 * network().item_bytes;
}

Index SortRecipe::radix_bytes(Index lines) const {
  const RadixBuffers bytes(*this, lines);
  return bytes.counts + bytes.batch_counts +
         (gives_positions ? (2 * bytes.keys) + bytes.positions : bytes.keys);
}

std::vector<RadixPass> SortRecipe::radix_passes(const void* values, void* result,
                                                std::byte* scratch, Index lines,
                                                Index parts_wanted) const {
  const RadixBuffers bytes(*this, lines);
  const auto claim = [&](Index size) -> void* { return std::exchange(scratch, scratch + size); };
  auto* counts = static_cast<UInt32*>(claim(bytes.counts));
  auto* batch_counts = static_cast<UInt32*>(claim(bytes.batch_counts));
  const std::array keys{gives_positions ? claim(bytes.keys) : result, claim(bytes.keys)};
  const auto positions =
      gives_positions ? std::array{result, claim(bytes.positions)} : std::array<void*, 2>{};

  const Index parts = std::max<Index>(std::min(parts_wanted, kMostParts) / lines, 1);
  const Index part_length = round_up(ceil_div(length, parts), kPartUnit);
  std::vector<RadixPass> passes;
  for (Index byte = 0; byte < size_of(dtype); ++byte) {
    const Index left = size_of(dtype) - 1 - byte;
    const std::size_t turn = left % 2;
    passes.push_back({.from = byte == 0 ? values : keys.at(1 - turn),
                      .to = keys.at(turn),
                      .positions_from = static_cast<UInt32*>(positions.at(1 - turn)),
                      .positions_to = positions.at(turn),
                      .counts = counts,
                      .batch_counts = batch_counts,
                      .code = code(),
                      .length = static_cast<UInt32>(length),
                      .parts = static_cast<UInt32>(ceil_div(length, part_length)),
                      .part_length = static_cast<UInt32>(part_length),
                      .shift = static_cast<UInt32>(8 * byte),
                      .is_last = left == 0});
  }
  return passes;
}

}  // namespace headrace
