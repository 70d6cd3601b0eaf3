#pragma once

#include <vector>

#include "core/base/thread_pool.hpp"
#include "kernels/rank/workspace.hpp"

namespace headrace::ranking {

/// Runs a network on the CPU, each step along a stretch of a row.
class Interpreter {
 public:
  explicit Interpreter(Network network);

  [[nodiscard]] Index steps_per_result() const {
    return std::ssize(network_.steps) / std::ssize(network_.results);
  }

  void run(const Recipe& recipe, const Workspace& space, ThreadPool& pool) const;

 private:
  template <class Key>
  void run_blocks(const Recipe& recipe, const Frame& frame, UInt32 begin, UInt32 end) const;

  Network network_;
  std::vector<std::size_t> slots_;  // by step; a slot is used again once its value is spent
  std::size_t slot_count_ = 0;
};

}  // namespace headrace::ranking
