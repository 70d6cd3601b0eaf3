#include "daemon/jobs/dealer.hpp"

#include <algorithm>
#include <set>

namespace headrace::jobs {

Dealer::Dealer(std::size_t segments, const std::vector<std::size_t>& finished) {
  const std::set<std::size_t> skipped(finished.begin(), finished.end());
  for (std::size_t segment = 0; segment < segments; ++segment) {
    if (!skipped.contains(segment)) left_.push_back(segment);
  }
}

std::vector<std::size_t> Dealer::deal_batch(std::size_t workers,
                                            std::optional<double> segments_a_second) {
  constexpr double kSeconds = 2;
  const std::size_t fair = workers == 1 ? left() : left() / (2 * workers);
  const double timely = segments_a_second.value_or(0) * kSeconds;
  return deal(static_cast<std::size_t>(std::max(std::min(static_cast<double>(fair), timely), 1.0)));
}

std::vector<std::size_t> Dealer::deal(std::size_t count) {
  const auto end = left_.begin() + static_cast<std::ptrdiff_t>(std::min(count, left()));
  std::vector<std::size_t> batch(left_.begin(), end);
  left_.erase(left_.begin(), end);
  return batch;
}

}  // namespace headrace::jobs
