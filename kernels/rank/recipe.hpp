#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "kernels/rank/network.hpp"
#include "kernels/rank/window.hpp"

namespace headrace::ranking {

inline constexpr Rank kLast{.offset = -1};

/// All but the first take the footprint as a second input, and `highest` the heights as a third.
enum class Method : std::uint8_t {
  network,   // of a small footprint that is known, or of the core of a box
  greatest,  // of any footprint
  highest,   // the greatest of the keys when raised by their heights
  ranked,    // any rank of any footprint
};

/// One filter, as both back ends see it.
struct Recipe {
  DType dtype{};
  Shape shape;
  std::vector<WindowAxis> axes;
  double outside = 0;
  bool reversed = false;
  Rank rank;
  Method method = Method::network;
  Footprint core;                       // the network's
  Shape block = Shape(axes.size(), 1);  // of results that are computed together; 1 along the row

  [[nodiscard]] int dimensions() const { return static_cast<int>(axes.size()); }
  [[nodiscard]] bool is_extreme() const { return rank.offset == kLast.offset; }
  [[nodiscard]] Index key_bytes() const { return std::max<Index>(2, size_of(dtype)); }
  [[nodiscard]] Index group_size() const { return Index{sizeof(Group<Int16>)} / key_bytes(); }
  [[nodiscard]] Index box_volume() const;

  /// Also chooses the block.
  void use_network(Footprint footprint);
  [[nodiscard]] Network network() const;

  /// A pass that spreads keys along an axis, to three distances in elements.
  struct Widening {
    Axis axis = 0;
    std::array<Index, 3> distances{};
  };
  /// The passes after which the core sees the whole box. Each makes a window four times as long.
  [[nodiscard]] std::vector<Widening> widenings() const;
};

}  // namespace headrace::ranking
