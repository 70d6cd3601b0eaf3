#include "core/pipeline/arena.hpp"

#include <algorithm>

namespace headrace {

Lease Arena::lease(Index bytes, Index from, Index to) {
  Index start = from;
  for (const auto& [begin, end] : lent_) {
    if (begin - start >= bytes) break;
    start = std::max(start, end);
  }
  if (start + bytes > std::min(to, size())) return nullptr;
  lent_[start] = start + bytes;
  used_ += bytes;
  return {&memory_[start], [this, bytes](std::byte* block) {
            lent_.erase(block - memory_.data());
            used_ -= bytes;
          }};
}

}  // namespace headrace
