#include <cblas.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/common/batches.hpp"
#include "kernels/common/blas_threads.hpp"
#include "kernels/knn/search.hpp"
#include "kernels/knn/vectors_cpu.hpp"

namespace headrace::knn {
namespace {

/// Leaves in `list` the best of itself and `fresh`, which is sorted too. It works from the back.
void absorb(std::span<Neighbour> list, std::span<const Neighbour> fresh) {
  Index kept = std::ssize(list);
  Index taken = std::ssize(fresh);
  while (taken > 0) {
    const Index place = kept + taken - 1;
    const bool keeps = kept > 0 && precedes(fresh[taken - 1], list[kept - 1]);
    const Neighbour worst = keeps ? list[--kept] : fresh[--taken];
    if (place < std::ssize(list)) list[place] = worst;
  }
}

void merge(const Merging& merging, ThreadPool& pool) {
  const Index k = merging.k;
  in_batches(pool, merging.query_count, 256, [&](Index query) {
    const std::span list(merging.lists + (query * k), k);
    for (Index i = 0; i < k && merging.carried != merging.lists; ++i) {
      list[i] = merging.carried == nullptr ? Neighbour{} : merging.carried[(query * k) + i];
    }
    for (Index segment = 0; segment < merging.segments; ++segment) {
      const Neighbour* stored = merging.stored + (((segment * merging.query_count) + query) * k);
      absorb(list, std::span(stored, k));
    }
  });
}

class CpuMerge final : public CpuKernel {
 public:
  void run(const Launch& launch, ThreadPool& pool) const override {
    merge(merging_of(launch), pool);
  }
};

UInt64 passing_rows(const float* products, const float* biases, Index count, float threshold) {
  int passing = 0;
#pragma omp simd reduction(+ : passing)
  for (Index i = 0; i < count; ++i) passing += products[i] + biases[i] >= threshold ? 1 : 0;
  UInt64 marks = 0;
  for (Index i = 0; passing > 0 && i < count; ++i) {
    marks |= static_cast<UInt64>(products[i] + biases[i] >= threshold) << i;
  }
  return marks;
}

/// Sets a round's marks, from blocks of products that stay in a core's cache.
void sieve_rows(const Round& round, ThreadPool& pool) {
  static constexpr Index kSide = 4 * kGroup;
  const Sieve& sieve = round.sieve;
  const Index down = ceil_div(round.query_count, kSide);
  pool.parallel_for(down * ceil_div(round.rows, kSide), [&](Index block) {
    const Index first_query = block % down * kSide;
    const Index first_row = block / down * kSide;
    const auto queries = static_cast<blasint>(std::min(kSide, round.query_count - first_query));
    const auto rows = static_cast<blasint>(std::min(kSide, round.rows - first_row));
    const auto depth = static_cast<blasint>(round.dimension);
    const auto* biases = static_cast<const float*>(sieve.biases) + first_row;
    std::array<float, kSide * kSide> products;
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasTrans, queries, rows, depth, 1,
                static_cast<const float*>(sieve.query_sketches) + (first_query * depth), depth,
                static_cast<const float*>(sieve.row_sketches) + (first_row * depth), depth, 0,
                products.data(), kSide);
    for (Index query = 0; query < queries; ++query) {
      const auto threshold = round.threshold<float>(first_query + query);
      UInt64* marks = round.marks_of(first_query + query) + (first_row / kGroup);
      for (Index row = 0; row < rows; row += kGroup) {
        *marks++ = passing_rows(&products[(query * kSide) + row], biases + row,
                                std::min<Index>(kGroup, rows - row), threshold);
      }
    }
  });
}

class CpuSearch final : public CpuKernel {
 public:
  CpuSearch(const Recipe& recipe, const Rounds& rounds) : vectors_(recipe), rounds_(rounds) {
    keep_blas_to_the_calling_thread();
  }

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kCachedRows = 8192;
    constexpr Index kFewQueries = 3;
    merge(opening_of(launch), pool);
    for (const Round& round : rounds_.of(launch, kCachedRows)) {
      if (rounds_.sieves() && launch.result.box[0].count <= kFewQueries) {
        mark_by_scores(round, pool);
      } else if (rounds_.sieves()) {
        mark_by_sketches(round, pool);
      }
      in_batches(pool, round.query_count, 16, [&](Index query) { refine(round, query); });
    }
  }

 private:
  static constexpr Index kQueued = 512;
  static constexpr Index kAhead = 4;  // rows are scattered, so each is asked for before its turn

  void mark_by_sketches(const Round& round, ThreadPool& pool) const {
    if (round.rows_before == 0) {
      vectors_.survey(round);
      in_batches(pool, round.query_count, 256, [&](Index i) { vectors_.sketch_query(round, i); });
    }
    in_batches(pool, round.rows, 256, [&](Index row) {
      vectors_.prefetch(round, round.tile_row(row + kAhead));
      vectors_.sketch_row(round, row);
    });
    sieve_rows(round, pool);
  }

  /// For so few queries that a row's sketch would cost more than its scores.
  void mark_by_scores(const Round& round, ThreadPool& pool) const {
    in_batches(pool, round.groups(), 4, [&](Index group) {
      for (Index query = 0; query < round.query_count; ++query) {
        UInt64 marks = 0;
        for (Index bit = 0; bit < kGroup; ++bit) {
          const Index row = (group * kGroup) + bit;
          vectors_.prefetch(round, round.tile_row(row + kAhead));
          const Neighbour entry = scored(round, query, round.tile_row(row));
          marks |= static_cast<UInt64>(precedes(entry, round.kth(query))) << bit;
        }
        round.marks_of(query)[group] = marks;
      }
    });
  }

  void refine(const Round& round, Index query) const {
    std::array<Index, kQueued> queue;
    for (Index group = 0; group < round.groups();) {
      Index queued = 0;
      for (; group < round.groups() && queued + kGroup <= kQueued; ++group) {
        for (UInt64 marks = round.marked(query, group); marks != 0; marks &= marks - 1) {
          queue[queued++] = round.tile_row((group * kGroup) + std::countr_zero(marks));
        }
      }
      take_in(round, query, std::span(queue).first(queued));
    }
  }

  void take_in(const Round& round, Index query, std::span<const Index> tile_rows) const {
    std::array<Neighbour, kQueued> fresh;
    Index found = 0;
    for (Index i = -kAhead; i < std::ssize(tile_rows); ++i) {
      if (i + kAhead < std::ssize(tile_rows)) vectors_.prefetch(round, tile_rows[i + kAhead]);
      if (i < 0) continue;
      fresh[found] = scored(round, query, tile_rows[i]);
      found += precedes(fresh[found], round.kth(query)) ? 1 : 0;
    }
    std::sort(fresh.begin(), fresh.begin() + found,
              [](auto& a, auto& b) { return precedes(a, b); });
    absorb(std::span(round.list(query), round.k), std::span(fresh).first(found));
  }

  [[nodiscard]] Neighbour scored(const Round& round, Index query, Index tile_row) const {
    return {merit_of(vectors_.cost(round, query, tile_row)), round.first_index + tile_row};
  }

  CpuVectors vectors_;
  Rounds rounds_;
};

}  // namespace

std::unique_ptr<Kernel> cpu_search(const Recipe& recipe, const Rounds& rounds) {
  return std::make_unique<CpuSearch>(recipe, rounds);
}

std::unique_ptr<Kernel> cpu_merge() { return std::make_unique<CpuMerge>(); }

}  // namespace headrace::knn
