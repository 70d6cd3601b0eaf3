#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <span>

#include "core/base/units.hpp"

namespace headrace {

/// A block of an Arena, which takes it back when this is destroyed.
using Lease = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Lends blocks of memory that it does not own, lowest first. Nothing else is ever allocated, which
/// is what makes a budget hard. The caller locks, also where a lease ends.
class Arena {
 public:
  explicit Arena(std::span<std::byte> memory) : memory_(memory) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() = default;

  [[nodiscard]] Index size() const { return std::ssize(memory_); }
  [[nodiscard]] Index used() const { return used_; }

  /// Null if there is no room between the two offsets. Blocks are as aligned as their sizes.
  Lease lease(Index bytes, Index from = 0, Index to = std::numeric_limits<Index>::max());

 private:
  std::span<std::byte> memory_;
  std::map<Index, Index> lent_;  // from a block's start to its end
  Index used_ = 0;
};

}  // namespace headrace
