#pragma once

#include <vector>

#include "core/expr/call.hpp"
#include "kernels/sort/lines.hpp"
#include "kernels/statistics/binners.cuh"

namespace headrace {

/// Finds the elements of given ranks in lines that are not empty. Short lines are sorted within a
/// tile. Of long ones, each pass counts one digit of the keys, and nothing is copied.
class Selection {
 public:
  /// `sought` is how many ranks will be asked for in each line.
  Selection(const Context& context, Lines lines, Index sought);

  /// How many elements of each line are not NaN, as int64 that broadcasts across the lines.
  [[nodiscard]] const Node* numbers() const;

  /// For each array of ranks, which broadcasts to [some extent, across the lines...], the elements.
  [[nodiscard]] std::vector<const Node*> at(std::vector<const Node*> ranks) const;

 private:
  [[nodiscard]] const Node* from_sorted(const Node* ranks) const;
  [[nodiscard]] std::vector<const Node*> from_counts(const std::vector<const Node*>& ranks) const;

  const Context* context_;
  Lines lines_;
  std::vector<KeyDigit> digits_;  // from the highest; none if the lines are sorted
};

}  // namespace headrace
