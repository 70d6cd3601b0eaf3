#pragma once

#include <cstring>
#include <vector>

#include "core/array/array.hpp"

namespace headrace {

/// Bytes on the host, where the states of unfinished folds wait while a run has no device memory.
class Shelf final : public Array {
 public:
  static constexpr Index kMostBytes = kMiB;

  explicit Shelf(Index bytes) : layout_(Layout::c_order(DType::uint8, {bytes})), bytes_(bytes) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& /*strides*/,
            Workspace /*workspace*/) const override {
    std::memcpy(to, &bytes_[box[0].start], box[0].count);
  }
  void write(const Box& box, const std::byte* from, const Strides& /*strides*/,
             Workspace /*workspace*/) override {
    std::memcpy(&bytes_[box[0].start], from, box[0].count);
  }

 private:
  Layout layout_;
  std::vector<std::byte> bytes_;
};

}  // namespace headrace
