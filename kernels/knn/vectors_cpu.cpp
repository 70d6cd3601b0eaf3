#include "kernels/knn/vectors_cpu.hpp"

#include <algorithm>
#include <array>

#include "kernels/common/dispatch.hpp"

namespace headrace::knn {
namespace {

constexpr double kFloatRounding = 0x1p-24;

template <class T>
void widen_elements(const void* elements, Index first, Index count, double* to) {
  const T* from = static_cast<const T*>(elements) + first;
#pragma omp simd
  for (Index i = 0; i < count; ++i) to[i] = scalar::cast<double>(from[i]);
}

template <class Visitor>
auto visit_metric(Metric metric, const Visitor& visitor) {
  if (metric == Metric::l2) return visitor.template operator()<Metric::l2>();
  if (metric == Metric::ip) return visitor.template operator()<Metric::ip>();
  return visitor.template operator()<Metric::cosine>();
}

template <class T>
T median(std::array<T, kSamples> values) {
  std::ranges::nth_element(values, values.begin() + (kSamples / 2));
  return values[kSamples / 2];
}

/// Adds in an order that depends on `count` alone, wherever the elements lie.
template <Metric kMetric>
void add_block(Tally<kMetric>& tally, const double* query, const double* row, Index count) {
  using Lanes = double __attribute__((vector_size(16)));
  const auto lanes_at = [](const double* elements) { return Lanes{elements[0], elements[1]}; };
  std::array<Tally<kMetric, Lanes>, 4> parts{};
  Index at = 0;
  for (; at + 8 <= count; at += 8) {
#pragma GCC unroll 4
    for (Index i = 0; i < 4; ++i) {
      parts[i].add(lanes_at(query + at + (2 * i)), lanes_at(row + at + (2 * i)));
    }
  }
  parts[0].add(parts[1]);
  parts[2].add(parts[3]);
  parts[0].add(parts[2]);
  for (const int lane : {0, 1}) {
    tally.add(Tally<kMetric>{parts[0].pair[lane], parts[0].query[lane], parts[0].row[lane]});
  }
  for (; at < count; ++at) tally.add(query[at], row[at]);
}

}  // namespace

CpuVectors::CpuVectors(const Recipe& recipe)
    : recipe_(recipe),
      row_bytes_(recipe.dimension * size_of(recipe.dtype)),
      widen_(visit_dtype(recipe.dtype, []<class T>() -> decltype(widen_) {
        if constexpr (Real<T> || Narrow<T> || kOneOf<T, Int8, UInt8>) return widen_elements<T>;
        return nullptr;
      })) {}

Index CpuVectors::widen(const void* matrix, Index vector, Index start, double* to) const {
  const Index count = std::min(kBlock, recipe_.dimension - start);
  widen_(matrix, (vector * recipe_.dimension) + start, count, to);
  return count;
}

double CpuVectors::squared_length(const void* matrix, Index vector) const {
  std::array<double, kBlock> block;
  Tally<Metric::ip> tally;
  for (Index start = 0; start < recipe_.dimension; start += kBlock) {
    add_block(tally, block.data(), block.data(), widen(matrix, vector, start, block.data()));
  }
  return tally.pair;
}

template <Metric kMetric>
double CpuVectors::cost_by(const Round& round, Index query, Index tile_row) const {
  std::array<double, kBlock> of_query;
  std::array<double, kBlock> of_row;
  Tally<kMetric> tally;
  for (Index start = 0; start < recipe_.dimension; start += kBlock) {
    widen(round.tile, tile_row, start, of_row.data());
    const Index count = widen(round.queries, query, start, of_query.data());
    add_block(tally, of_query.data(), of_row.data(), count);
  }
  return tally.cost();
}

double CpuVectors::cost(const Round& round, Index query, Index tile_row) const {
  return visit_metric(recipe_.metric,
                      [&]<Metric kMetric>() { return cost_by<kMetric>(round, query, tile_row); });
}

void CpuVectors::prefetch(const Round& round, Index tile_row) const {
  constexpr Index kLine = 64;
  const std::byte* row = static_cast<const std::byte*>(round.tile) + (tile_row * row_bytes_);
  // The hardware follows a longer row by itself.
  for (Index at = 0; at < std::min(row_bytes_, kKiB); at += kLine) __builtin_prefetch(row + at);
}

void CpuVectors::survey(const Round& round) const {
  std::array<Index, kSamples> rows{};
  std::array<double, kSamples> factors{};
  for (int sample = 0; sample < kSamples; ++sample) {
    rows[sample] = round.tile_row(sample);
    factors[sample] =
        recipe_.metric == Metric::cosine ? normaliser(squared_length(round.tile, rows[sample])) : 1;
  }
  std::array<float, kSamples> reaches{};
  for (Index i = 0; i < recipe_.dimension; ++i) {
    std::array<double, kSamples> column{};
    for (int sample = 0; sample < kSamples; ++sample) {
      widen_(round.tile, (rows[sample] * recipe_.dimension) + i, 1, &column[sample]);
      column[sample] = tamed(column[sample] * factors[sample]);
    }
    const double centre = round.sieve.centre[i] = median(column);
    for (int sample = 0; sample < kSamples; ++sample) {
      reaches[sample] =
          std::max(reaches[sample], static_cast<float>(std::abs(column[sample] - centre)));
    }
  }
  *round.sieve.scale = scale_for(median(reaches));
}

template <Metric kMetric, bool kIsQuery>
void CpuVectors::sketch(const Round& round, Index number) const {
  using Maker = Sketcher<kMetric, kIsQuery>;
  const Sieve& sieve = round.sieve;
  const void* matrix = kIsQuery ? round.queries : round.tile;
  const Index vector = kIsQuery ? number : round.tile_row(number);
  const Maker maker(*sieve.scale, Maker::kNormalises ? squared_length(matrix, vector) : 1);
  float* out = static_cast<float*>(kIsQuery ? sieve.query_sketches : sieve.row_sketches) +
               (number * recipe_.dimension);

  std::array<double, kBlock> block;
  Tally<Metric::ip> squares;
  Tally<Metric::cosine> with_centre;
  for (Index start = 0; start < recipe_.dimension; start += kBlock) {
    const Index count = widen(matrix, vector, start, block.data());
    double* exact = block.data();
    const double* centre = sieve.centre + start;
#pragma omp simd
    for (Index i = 0; i < count; ++i) {
      exact[i] = maker.element(exact[i], centre[i]);
      out[start + i] = storable(exact[i]);
    }
    add_block(squares, exact, exact, count);
    if constexpr (Maker::kIsUncentred) add_block(with_centre, exact, centre, count);
  }
  const SketchSums sums{squares.pair, with_centre.pair, with_centre.row};
  if constexpr (kIsQuery) {
    sieve.gates[number] = maker.gate(sums, recipe_.dimension, kFloatRounding);
  } else {
    static_cast<float*>(sieve.biases)[number] = maker.bias(sums, recipe_.dimension, kFloatRounding);
  }
}

void CpuVectors::sketch_query(const Round& round, Index query) const {
  visit_metric(recipe_.metric, [&]<Metric kMetric>() { sketch<kMetric, true>(round, query); });
}

void CpuVectors::sketch_row(const Round& round, Index row) const {
  visit_metric(recipe_.metric, [&]<Metric kMetric>() { sketch<kMetric, false>(round, row); });
}

}  // namespace headrace::knn
