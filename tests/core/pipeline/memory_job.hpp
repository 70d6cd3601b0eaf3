#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/pipeline/pipeline.hpp"
#include "tests/core/pipeline/checker.hpp"
#include "tests/core/pipeline/workloads.hpp"

namespace headrace {

/// A job over arrays in memory, which report their use of the staging buffers to a checker.
/// Its float32 inputs hold small random integers, so that sums are exact in any order.
class MemoryJob {
 public:
  MemoryJob(const Workload& workload, const Limits& limits, Device& device, Checker& checker);

  /// Each pass's segments go in the order that `arrange` leaves them.
  void run(Pipeline& pipeline, const std::function<void(std::vector<Index>&)>& arrange = {});

  [[nodiscard]] const Plan& plan() const { return planned_.plan; }
  [[nodiscard]] std::vector<std::vector<std::byte>> outputs() const;

  /// Called before each read and write of an array, from the thread that does it.
  std::function<void(bool reads)> before_access;
  /// The segments that the pipeline has announced, which a later `run` leaves out.
  std::map<const Sweep*, std::vector<Index>> written;
  Transport transport;
  Account account;

 private:
  Planned planned_;
  std::map<std::pair<Stored::Kind, std::size_t>, std::vector<std::byte>> storage_;
  std::map<const Sweep*, BoundSweep> bound_;
};

}  // namespace headrace
