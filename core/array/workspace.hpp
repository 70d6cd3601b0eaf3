#pragma once

#include <cstddef>
#include <span>

#include "core/base/alignment.hpp"
#include "core/base/error.hpp"
#include "core/base/units.hpp"

namespace headrace {

using Bytes = std::span<std::byte>;
using ConstBytes = std::span<const std::byte>;

/// Host memory that one call may use, which is how decoding stays within the budget. It is passed
/// by value, so what a callee takes is free again when it returns. It holds stale bytes.
class Workspace {
 public:
  Workspace() = default;
  explicit Workspace(Bytes memory) : rest_(memory) {}

  /// What taking `bytes` uses up.
  static constexpr Index room_for(Index bytes) { return round_up(bytes, kBufferAlignment); }

  Bytes take(Index bytes) {
    if (room_for(bytes) > std::ssize(rest_)) {
      throw Error(ErrorKind::internal, "a workspace lacks room for {} bytes", bytes);
    }
    const Bytes taken = rest_.first(bytes);
    rest_ = rest_.subspan(room_for(bytes));
    return taken;
  }

 private:
  Bytes rest_;
};

}  // namespace headrace
