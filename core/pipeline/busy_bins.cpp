#include "core/pipeline/busy_bins.hpp"

#include <algorithm>
#include <functional>
#include <utility>

namespace headrace {
namespace {

void add_to(PerStage<double>& sum, const PerStage<double>& part) {
  std::ranges::transform(sum, part, sum.begin(), std::plus{});
}

}  // namespace

void BusyBins::add(double begin, double end, const PerStage<int>& running) {
  if (end <= begin) return;
  cover(begin, end);
  for (Index number = number_at(begin); number <= number_at(end); ++number) {
    const double edge = static_cast<double>(number) * width_;
    const double seconds = std::min(end, edge + width_) - std::max(begin, edge);
    for (const Stage stage : kStages) {
      if (running[stage] > 0) bins_[number - first_][stage] += seconds;
    }
  }
}

void BusyBins::add(const BusyBins& other) {
  if (other.bins_.empty()) return;
  const auto start_of = [&](Index bin) {
    return static_cast<double>(other.first_ + bin) * other.width_;
  };
  while (width_ < other.width_) widen();
  cover(start_of(0), start_of(std::ssize(other.bins_) - 1));
  for (Index bin = 0; bin < std::ssize(other.bins_); ++bin) {
    add_to(bins_[number_at(start_of(bin)) - first_], other.bins_[bin]);
  }
}

void BusyBins::limit_to(Index count) {
  while (std::ssize(bins_) > count) widen();
}

void BusyBins::cover(double begin, double end) {
  if (bins_.empty()) first_ = number_at(begin);
  const auto first = [&] { return std::min(first_, number_at(begin)); };
  const auto past = [&] { return std::max(first_ + std::ssize(bins_), number_at(end) + 1); };
  while (past() - first() > kMostBins) widen();
  bins_.resize(past() - first_);
  bins_.insert(bins_.begin(), first_ - first(), {});
  first_ = first();
}

void BusyBins::widen() {
  const Index skipped = first_ % 2;  // half of the first new bin
  const Index count = std::ssize(bins_);
  for (Index bin = 0; bin < count; ++bin) {
    const PerStage<double> half = std::exchange(bins_[bin], {});
    add_to(bins_[(skipped + bin) / 2], half);
  }
  if (count > 0) bins_.resize((skipped + count + 1) / 2);
  first_ /= 2;
  width_ *= 2;
}

}  // namespace headrace
