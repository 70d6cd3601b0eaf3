#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "core/format/page_cache.hpp"

namespace headrace {

/// Tells which of a file's pages the cache lacks.
class Residency {
 public:
  /// The kernel shows that page by page only to the file's owner. Anyone else gets an estimate.
  Residency(int descriptor, bool is_owner) : descriptor_(descriptor), is_owner_(is_owner) {}

  [[nodiscard]] bool is_exact() const { return is_owner_; }
  /// `pages` are whole, and `file_size` is the same at every call.
  [[nodiscard]] std::vector<Extent> absent(Extent pages, Index file_size);

 private:
  [[nodiscard]] std::vector<Extent> estimate_absent(Extent pages) const;

  int descriptor_;
  bool is_owner_;
  std::once_flag mapped_;
  std::shared_ptr<std::byte> mapping_;  // never touched: mincore takes addresses
};

}  // namespace headrace
