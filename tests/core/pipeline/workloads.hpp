#pragma once

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "tests/support/planned.hpp"

namespace headrace {

struct Workload {
  std::string name;
  std::vector<std::string> expressions;
  std::vector<Shape> shapes;
  Chunks chunks;
  std::optional<Index> budget;  // that decides its tiles, instead of a chunk

  [[nodiscard]] Limits limits(Index usual_budget, Index chunk) const {
    return budget ? gpu_limits(*budget) : gpu_limits(usual_budget, chunk);
  }

  friend std::ostream& operator<<(std::ostream& out, const Workload& w) { return out << w.name; }
};

/// One of each way in which steps depend on one another.
inline std::vector<Workload> workloads() {
  const Shape image{61, 47};
  return {
      {"map", {"x * y + z[::-1]"}, {image, image, {47}}},
      {"transpose", {"x.T + y"}, {image, {47, 61}}},
      {"filter", {"x - uniform_filter(x, (3, 5), mode='wrap')"}, {image}},
      {"folds", {"x.sum(axis=0)", "x.max(axis=1)", "x * 2"}, {image}},
      {"passes", {"x - x.sum()"}, {{301, 47}}},
      {"product", {"x @ y"}, {{37, 61}, image}},
      {"chunks", {"x * y", "x.sum(axis=0)"}, {image, {47}}, {{3, 4}, {5, 2}}},
      {"crates", {"x[::-1] - uniform_filter(x, 3, mode='wrap')"}, {image}, {{9, 11}, {8, 13}}},
      {"strided_crates", {"x[1::2, ::13].T"}, {{241, 247}}, {{7, 12}, {4, 16}}},
  };
}

/// Its tiles are far larger than those of the others.
inline Workload kept_product() {
  return {"kept", {"x @ y"}, {{100, 150}, {150, 150}}, {}, 48 * kKiB};
}

}  // namespace headrace
