#pragma once

#include <cstddef>
#include <memory>

#include "core/array/box.hpp"
#include "core/array/dtype.hpp"
#include "core/array/workspace.hpp"

namespace headrace {

/// Where an array's elements lie in its storage, counted in elements.
struct Layout {
  DType dtype{};
  Shape shape;
  Strides strides;  // where there are chunks, these only give the order of the axes within one
  Index offset = 0;
  /// The parts that are decoded or encoded only whole. They are all ones where any box is as cheap
  /// as another, and empty if, besides, the strides reach every element.
  Shape chunks;
  /// Of an output, multiples of the chunks that must each be written by one tile. May be empty.
  Shape shards;
  /// What one read or write needs, whatever its box: a sum of `Workspace::room_for`.
  Index workspace_bytes = 0;

  static Layout c_order(DType dtype, const Shape& shape) {
    return {dtype, shape, c_strides(shape)};
  }
  [[nodiscard]] Index bytes() const { return volume(shape) * size_of(dtype); }
  [[nodiscard]] bool is_flat() const { return chunks.empty() && workspace_bytes == 0; }
  [[nodiscard]] Index chunk(Axis axis) const { return chunks.empty() ? 1 : chunks[axis]; }
  [[nodiscard]] Index chunk_bytes() const { return volume(chunks) * size_of(dtype); }
  bool operator==(const Layout&) const = default;
};

/// An array in storage. Many threads may read and write disjoint boxes at once.
/// In memory, elements are in the host's byte order and a bool is 0 or 1.
class Array {
 public:
  virtual ~Array() = default;

  [[nodiscard]] virtual const Layout& layout() const = 0;

  /// Any box.
  virtual void read(const Box& box, std::byte* to, const Strides& strides,
                    Workspace workspace) const = 0;
  /// A box of whole chunks, less what lies past the array's edge.
  virtual void write(const Box& box, const std::byte* from, const Strides& strides,
                     Workspace workspace) = 0;

  /// Flat storage seen through another layout, which is how a reshape costs nothing.
  [[nodiscard]] virtual std::shared_ptr<Array> relaid(const Layout& /*layout*/) const {
    throw Error(ErrorKind::internal, "only a flat array takes another layout");
  }
};

}  // namespace headrace
