#pragma once

#include "kernels/linalg/team.cuh"

namespace headrace::linalg {

/// LU with partial pivoting, in registers. Rows never move: one that has been the pivot's is left
/// alone from then on, and is stored where the exchanges would have put it.
template <class T, int kOrder, int kSide, Method kMethod>
class PivotedFactoriser {
 public:
  using Batch = FactorBatch;

  HEADRACE_INLINE void run(const Batch& batch) {
    if (Member::item() >= batch.count) return;
    me_ = {static_cast<int>(threadIdx.x / kSide), static_cast<int>(threadIdx.x % kSide)};
    load(batch.matrix<T>(Member::item()));
    factor_from<0>();
    store(batch.factor<T>(Member::item()));
  }

 private:
  using Member = TeamMember<T, kOrder, kSide>;
  using Strip = typename Member::Strip;
  static constexpr int kBlocks = Member::kBlocks;
  static constexpr unsigned kRowMask = 127;
  static_assert(kOrder <= kRowMask);

  struct Shared {
    Strip column[kSide];
    Strip pivot_row[kSide];
    alignas(16) unsigned bids[kSide];
    UInt8 places[kBlocks * kSide];  // of each row, in the factor
  };

  HEADRACE_INLINE static Shared& shared() {
    __shared__ Shared teams[Member::kTeams];
    return teams[Member::team()];
  }

  /// The highest bid is that of the largest element, to a part in 8,000, and then of the first row.
  HEADRACE_INLINE static unsigned bid(const T& element, int row) {
    if constexpr (kSame<Part<T>, float>) {
      return (__float_as_uint(magnitude(element)) | kRowMask) - row;
    } else {
      return (static_cast<unsigned>(__double2hiint(magnitude(element))) | kRowMask) - row;
    }
  }

  HEADRACE_INLINE int row_in(int block) const { return (block * kSide) + me_.row; }
  HEADRACE_INLINE static bool has(unsigned blocks, int block) { return (blocks >> block) & 1U; }

  HEADRACE_INLINE void load(const T* matrix) {
    HEADRACE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      if (Member::is_within(i, me_.row)) live_ |= 1U << i;
      HEADRACE_UNROLL
      for (int j = 0; j < kBlocks; ++j) {
        a_[i][j] = me_.holds(i, j) ? matrix[(row_in(i) * kOrder) + (j * kSide) + me_.column] : T{};
      }
    }
  }

  template <int kBlock>
  HEADRACE_INLINE void factor_from() {
    T own_inverse{};
    unsigned below_own_pivot = 0;
#pragma unroll 1
    for (int k = 0; k < Member::extent(kBlock); ++k) {
      if (me_.column == k) share_column<kBlock>();
      Member::meet();
      const T inverse = eliminate<kBlock>(k);
      if (me_.column == k) {
        own_inverse = inverse;
        below_own_pivot = live_;
      }
    }
    HEADRACE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      if (has(below_own_pivot, i)) a_[i][kBlock] = product(a_[i][kBlock], own_inverse);
    }
    if constexpr (kBlock + 1 < kBlocks) factor_from<kBlock + 1>();
  }

  template <int kBlock>
  HEADRACE_INLINE void share_column() {
    unsigned best = 0;
    HEADRACE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      shared().column[me_.row].at[i] = a_[i][kBlock];
      if (has(live_, i)) best = max(best, bid(a_[i][kBlock], row_in(i)));
    }
    shared().bids[me_.row] = best;
  }

  HEADRACE_INLINE static unsigned winning_row() {
    unsigned best = 0;
    HEADRACE_UNROLL
    for (int row = 0; row < kSide; ++row) best = max(best, shared().bids[row]);
    return ~best & kRowMask;
  }

  template <int kBlock>
  HEADRACE_INLINE void retire_row(int block, int place) {
    HEADRACE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      if (!has(1U << block, i)) continue;
      HEADRACE_UNROLL
      for (int j = kBlock; j < kBlocks; ++j)
        shared().pivot_row[me_.column].at[j - kBlock] = a_[i][j];
    }
    live_ &= ~(1U << block);
    if (me_.column == 0) shared().places[row_in(block)] = place;
  }

  /// Takes column `k` of the block out of the live rows, and returns its pivot's reciprocal.
  template <int kBlock>
  HEADRACE_INLINE T eliminate(int k) {
    const unsigned winner = winning_row();
    const T pivot = shared().column[winner % kSide].at[winner / kSide];
    const Strip down = shared().column[me_.row];
    if (me_.row == winner % kSide) retire_row<kBlock>(winner / kSide, (kBlock * kSide) + k);
    is_good_ &= is_usable_pivot(kMethod, pivot);
    const T inverse = reciprocal(pivot);
    Member::meet();

    Strip across = shared().pivot_row[me_.column];
    if (me_.column <= k) across.at[0] = T{};
    HEADRACE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      const T multiplier = has(live_, i) ? product(down.at[i], inverse) : T{};
      HEADRACE_UNROLL
      for (int j = kBlock; j < kBlocks; ++j) {
        a_[i][j] = minus_product(a_[i][j], multiplier, across.at[j - kBlock]);
      }
    }
    return inverse;
  }

  HEADRACE_INLINE void store(T* factor) const {
    HEADRACE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      if (!Member::is_within(i, me_.row)) continue;
      const int place = shared().places[row_in(i)];
      if (me_.column == 0) factor[(kOrder * kOrder) + place] = from_real<T>(row_in(i));
      HEADRACE_UNROLL
      for (int j = 0; j < kBlocks; ++j) {
        if (!Member::is_within(j, me_.column)) continue;
        factor[(place * kOrder) + (j * kSide) + me_.column] = is_good_ ? a_[i][j] : spoiled<T>();
      }
    }
  }

  Member me_;
  T a_[kBlocks][kBlocks];
  unsigned live_ = 0;  // a bit for each block whose row has not yet been the pivot's
  bool is_good_ = true;
};

}  // namespace headrace::linalg
