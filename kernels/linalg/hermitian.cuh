#pragma once

#include "kernels/linalg/team.cuh"

namespace headrace::linalg {

/// Cholesky or LDL, in registers. Only the column being eliminated passes through shared memory, at
/// the price of one barrier. The upper factor is the transpose of the transpose's lower one.
template <class T, int kOrder, int kSide, Method kMethod>
class HermitianFactoriser {
 public:
  using Batch = FactorBatch;

  HEADRACE_INLINE void run(const Batch& batch) {
    if (Member::item() >= batch.count) return;
    const int across = threadIdx.x % kSide;
    const int down = threadIdx.x / kSide;
    me_ = kUpper ? Member{across, down} : Member{down, across};
    const int corner = (down * kOrder) + across;
    factor_ = batch.factor<T>(Member::item()) + corner;
    load(batch.matrix<T>(Member::item()) + corner);
    factor_from<0>();
    if (!is_good_) spoil();
  }

 private:
  using Member = TeamMember<T, kOrder, kSide>;
  using Strip = typename Member::Strip;
  static constexpr int kBlocks = Member::kBlocks;
  static constexpr bool kUpper = kMethod == Method::upper_cholesky;

  static constexpr int offset(int i, int j) {
    return kSide * (kUpper ? (j * kOrder) + i : (i * kOrder) + j);
  }

  HEADRACE_INLINE void load(const T* matrix) {
    HEADRACE_UNROLL
    for (int i = 0; i < kBlocks; ++i) {
      HEADRACE_UNROLL
      for (int j = 0; j < kBlocks; ++j) {
        const bool is_lower = j < i || (j == i && me_.column <= me_.row);
        a_[i][j] = is_lower && me_.holds(i, j) ? matrix[offset(i, j)] : T{};
      }
    }
  }

  /// Two sets in turn, so that the next column can be written while this one is still being read.
  HEADRACE_INLINE static Strip* strips(int k) {
    __shared__ Strip sets[2][Member::kTeams][kSide];
    return sets[k % 2][Member::team()];
  }

  template <int kBlock>
  HEADRACE_INLINE void factor_from() {
    Part<T> own_pivot = 1;
#pragma unroll 1
    for (unsigned k = 0; k < Member::extent(kBlock); ++k) {
      const Part<T> pivot = eliminate<kBlock>(k);
      is_good_ &= is_usable_pivot(kMethod, pivot);
      if (me_.column == k) own_pivot = pivot;
    }
    normalise<kBlock>(own_pivot);
    store<kBlock>(own_pivot);
    if constexpr (kBlock + 1 < kBlocks) factor_from<kBlock + 1>();
  }

  /// Takes column `k` of the block out of all that lies to its right, and returns its pivot.
  template <int kBlock>
  HEADRACE_INLINE Part<T> eliminate(int k) {
    Strip* const column = strips(k);
    if (me_.column == k) {
      HEADRACE_UNROLL
      for (int i = kBlock; i < kBlocks; ++i) column[me_.row].at[i - kBlock] = a_[i][kBlock];
    }
    Member::meet();
    const Part<T> pivot = real_part(column[k].at[0]);
    const Part<T> inverse = reciprocal(pivot);
    Strip down = column[me_.row];
    Strip across = column[me_.column];
    if (me_.row <= k) down.at[0] = T{};
    if (me_.column <= k) across.at[0] = T{};
    HEADRACE_UNROLL
    for (int j = kBlock; j < kBlocks; ++j) {
      const T multiplier = conjugate(scaled(across.at[j - kBlock], inverse));
      HEADRACE_UNROLL
      for (int i = j; i < kBlocks; ++i) {
        a_[i][j] = minus_product(a_[i][j], down.at[i - kBlock], multiplier);
      }
    }
    return pivot;
  }

  template <int kBlock>
  HEADRACE_INLINE void normalise(Part<T> pivot) {
    const Part<T> divisor = is_cholesky(kMethod) ? sqrt(pivot) : pivot;
    const Part<T> inverse = reciprocal(divisor);
    HEADRACE_UNROLL
    for (int i = kBlock; i < kBlocks; ++i) a_[i][kBlock] = scaled(a_[i][kBlock], inverse);
    if (me_.row == me_.column)
      a_[kBlock][kBlock] = from_real<T>(is_cholesky(kMethod) ? divisor : 1);
    if (me_.row < me_.column) a_[kBlock][kBlock] = T{};
  }

  /// Whole rows of the factor leave as soon as they are done, while the rest is being computed.
  template <int kBlock>
  HEADRACE_INLINE void store(Part<T> pivot) {
    HEADRACE_UNROLL
    for (int other = 0; other < kBlocks; ++other) {
      const int i = kUpper ? other : kBlock;
      const int j = kUpper ? kBlock : other;
      if (me_.holds(i, j)) factor_[offset(i, j)] = j <= i ? a_[i][j] : T{};
    }
    store_pivot(kBlock, from_real<T>(pivot));
  }

  HEADRACE_INLINE void store_pivot(int block, const T& pivot) {
    if (kMethod == Method::ldl && me_.row == 0 && me_.holds(0, block)) {
      factor_[(kOrder * kOrder) + (block * kSide)] = pivot;
    }
  }

  /// Each thread overwrites only what it stored itself, which needs no barrier.
  HEADRACE_INLINE void spoil() {
#pragma unroll 1
    for (int j = 0; j < kBlocks; ++j) {
      for (int i = 0; i < kBlocks; ++i) {
        if (me_.holds(i, j)) factor_[offset(i, j)] = spoiled<T>();
      }
      store_pivot(j, spoiled<T>());
    }
  }

  Member me_;
  T* factor_;
  T a_[kBlocks][kBlocks];  // what lies above the diagonal is never used, and takes no registers
  bool is_good_ = true;
};

}  // namespace headrace::linalg
