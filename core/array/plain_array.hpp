#pragma once

#include <optional>

#include "core/array/array.hpp"

namespace headrace {

/// Some of a file, mapped for reading at addresses that no other loan shares while this lives.
class PageLoan {
 public:
  virtual ~PageLoan() = default;

  /// The first byte that was asked for.
  [[nodiscard]] virtual const std::byte* data() const = 0;
  /// The whole pages that hold those bytes.
  [[nodiscard]] virtual Bytes pages() const = 0;
};

/// An array that lies uncompressed in one file, so that a device may fetch runs of it by itself.
class PlainArray : public Array {
 public:
  /// Where in the file a box begins, if it lies there just as `read` would leave it in memory.
  [[nodiscard]] virtual std::optional<Index> offset_of(const Box& box,
                                                       const Strides& strides) const = 0;
  [[nodiscard]] virtual int descriptor() const = 0;
  /// Null if the file cannot supply the pages; `read` then says why. It must not outlive the array.
  [[nodiscard]] virtual std::unique_ptr<PageLoan> lend(Index offset, Index bytes) const = 0;
};

}  // namespace headrace
