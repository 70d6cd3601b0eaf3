#pragma once

#include <optional>

#include "core/format/hdf5/container.hpp"
#include "core/format/hdf5/mapping.hpp"

namespace headrace::hdf5 {

/// One side of a virtual dataset's mapping, before the extents are known.
class StatedSelection {
 public:
  /// Throws unless the selection is regular.
  StatedSelection(const Object& owner, hid_t space);

  /// The axis along which it has no end, if any.
  [[nodiscard]] std::optional<Axis> open_axis() const { return open_axis_; }
  /// An open axis ends where the shape does.
  [[nodiscard]] Selection within(const Shape& shape) const;

 private:
  bool is_all_;
  Selection patterns_;
  std::optional<Axis> open_axis_;
};

}  // namespace headrace::hdf5
