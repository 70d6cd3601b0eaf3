#include "kernels/rank/rows.hpp"

#include <algorithm>

#include "kernels/common/batches.hpp"
#include "kernels/rank/vectors.hpp"
#include "kernels/scalar/loops.hpp"

namespace headrace::ranking {
namespace {

constexpr Index kKeysInTask = Index{1} << 16;

/// Columns `begin` to `end` of one row of keys.
template <class T>
void pad_row(const Frame& frame, int dimensions, UInt32 number, UInt32 begin, UInt32 end) {
  const FrameAxis& axis = frame.axes[dimensions - 1];
  const UInt32 row = frame.source_of_row(number, dimensions);
  auto* keys = static_cast<KeyOf<T>*>(frame.keys) + (number * axis.keys);
  const UInt32 first = row == kAbsent ? end : std::clamp(axis.direct_begin, begin, end);
  const UInt32 last = std::clamp(axis.direct_end, first, end);
  for (UInt32 i = begin; i < first; ++i) keys[i] = frame.key_at<T>(row, axis.source(i));
  for (UInt32 i = last; i < end; ++i) keys[i] = frame.key_at<T>(row, axis.source(i));
  if (first == last) return;

  const auto* from = static_cast<const Loaded<T>*>(frame.input) + row + axis.source(first);
  generate_row(keys + first, last - first, [from, reversed = frame.reversed](Index i) {
    return key_of(static_cast<T>(from[i]), reversed);
  });
}

template <class Key>
void spread(const Spread& pass, Index begin, Index end) {
  const Key* a = static_cast<const Key*>(pass.from) + begin;
  const Key* b = a + pass.offsets[0];
  const Key* c = a + pass.offsets[1];
  const Key* d = a + pass.offsets[2];
  // No result depends on the few keys that would reach past the end.
  const Index count = std::min<Index>(end, pass.from_count - pass.offsets[2]) - begin;
  generate_row(static_cast<Key*>(pass.to) + begin, count,
               [=](Index i) { return greater(greater(a[i], b[i]), greater(c[i], d[i])); });
}

}  // namespace

void in_parts(ThreadPool& pool, Index count, Index most,
              const std::function<void(UInt32, UInt32)>& body) {
  in_ranges(pool, count, most, body);
}

void make_keys(const Recipe& recipe, const Workspace& space, ThreadPool& pool) {
  const Frame& frame = space.padding;
  const UInt32 width = frame.axes[recipe.dimensions() - 1].keys;
  decltype(&pad_row<bool>) pad = nullptr;
  visit_real(recipe.dtype, [&]<class T>() { pad = pad_row<T>; });
  in_parts(pool, frame.key_count, kKeysInTask, [&](UInt32 begin, UInt32 end) {
    for (UInt32 row = begin / width; row * width < end; ++row) {
      const UInt32 start = row * width;
      pad(frame, recipe.dimensions(), row, std::max(begin, start) - start,
          std::min(end - start, width));
    }
  });
  for (const Spread& pass : space.spreads) {
    in_parts(pool, pass.to_count, kKeysInTask, [&](UInt32 begin, UInt32 end) {
      visit_key(recipe, [&]<class Key>() { spread<Key>(pass, begin, end); });
    });
  }
}

void store_results(DType dtype, const Frame& frame, UInt32 at, const void* keys, UInt32 count) {
  visit_real(dtype, [&]<class T>() {
    const auto* from = static_cast<const KeyOf<T>*>(keys);
    generate_row(
        static_cast<T*>(frame.result) + at, count,
        [from, reversed = frame.reversed](Index i) { return value_of<T>(from[i], reversed); });
  });
}

}  // namespace headrace::ranking
