#pragma once

#include <vector>

#include "kernels/filter/geometry.hpp"

namespace headrace::linear {

/// The results that one block of threads computes.
struct Brick {
  Shape shape;
  int run = 0;  // the results that a thread makes at a time, along each pass's axis
  BrickLayout layout;
  double cost = 0;  // an estimate, in instructions for each result of the tile
};

/// The runs that registers have room for. The last is the shortest.
std::vector<int> possible_runs(const Stencil& stencil);

/// The cheapest for tiles of this shape that leaves room for other blocks, or else the smallest.
Brick choose_brick(const Geometry& geometry, const Shape& tile, const std::vector<int>& runs);

/// Whether the stencil's passes are quicker in one kernel than with the first on its own.
bool is_worth_fusing(const Stencil& stencil);

}  // namespace headrace::linear
