#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <vector>

namespace headrace::jobs {

/// Deals out the segments of a pass that are not finished, in order, and each once.
class Dealer {
 public:
  Dealer() = default;
  Dealer(std::size_t segments, const std::vector<std::size_t>& finished);

  [[nodiscard]] std::size_t left() const { return left_.size(); }
  std::vector<std::size_t> deal_all() { return deal(left()); }
  /// A batch for one of `workers`, whose pace is known after its first. A pipeline drains between
  /// batches, so they are long; but they shrink towards the end, so that all finish together, and
  /// last only seconds, so that a worker is soon free for another job.
  std::vector<std::size_t> deal_batch(std::size_t workers, std::optional<double> segments_a_second);

 private:
  std::vector<std::size_t> deal(std::size_t count);

  std::deque<std::size_t> left_;
};

}  // namespace headrace::jobs
