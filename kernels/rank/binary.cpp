#include "kernels/rank/binary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "kernels/rank/request.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace::ranking {
namespace {

constexpr Index kMostIterations = 100;

/// Where the result may differ from the input, or null for everywhere.
const Node* mask_of(const Call& call, const Node* input) {
  if (call["mask"].is<None>()) return nullptr;
  const Node* mask = call.array("mask");
  if (mask->shape != input->shape) {
    call["mask"].must_be(fmt::format("of the input's shape, {}", to_string(input->shape)));
  }
  return cast(call.graph, mask, DType::boolean);
}

/// Erodes to the least, or dilates to the greatest.
const Node* iterated(const Call& call, const Node* x, Extreme which) {
  const Index iterations = call["iterations"].integer();
  if (iterations < 1 || iterations > kMostIterations) {
    call["iterations"].must_be(fmt::format("from 1 to {}", kMostIterations));
  }
  const Request request = Request::binary(call, x);
  Window window = (which == Extreme::least ? request : request.mirrored(call))
                      .by_footprint(call.graph, x->rank());
  const Node* mask = mask_of(call, x);
  if (request.is_flat_box() && mask == nullptr) {
    for (WindowAxis& axis : window.axes) {
      axis.size = ((axis.size - 1) * iterations) + 1;
      axis.before *= iterations;
    }
    return extreme_filter(call.graph, x, window, which);
  }
  const Node* original = x;
  for (Index i = 0; i < iterations; ++i) {
    x = extreme_filter(call.graph, x, window, which);
    if (mask != nullptr) x = select(call.graph, mask, x, original);
  }
  return x;
}

Function::Body in_turn(std::vector<Extreme> stages) {
  return [stages = std::move(stages)](const Call& call) {
    if (call["output"].dtype_or(DType::boolean) != DType::boolean) call["output"].must_be("bool");
    std::ignore = call["brute_force"].flag();  // it chooses between two ways to the same result
    const Node* x = cast(call.graph, real_input(call), DType::boolean);
    for (const Extreme stage : stages) x = iterated(call, x, stage);
    return x;
  };
}

Value generate_binary_structure(const Call& call) {
  const Index dimensions = call["rank"].integer();
  if (dimensions > Index{kMaxRank}) call["rank"].must_be(fmt::format("at most {}", kMaxRank));
  return binary_structure(call.graph, std::max<Index>(dimensions, 0),
                          std::max<Index>(call["connectivity"].integer(), 1));
}

}  // namespace

void add_binary_morphology(Catalog& catalog) {
  static constexpr std::string_view kOnce =
      "input, structure=None, iterations=1, mask=None, output=None, border_value=0, origin=0, "
      "brute_force=False, *, axes=None";
  static constexpr std::string_view kTwice =
      "input, structure=None, iterations=1, output=None, origin=0, mask=None, border_value=0, "
      "brute_force=False, *, axes=None";
  using enum Extreme;
  catalog.define(
      "scipy.ndimage.binary_erosion", kOnce, in_turn({least}),
      fmt::format("`iterations` is from 1 to {}: repeating until nothing changes is "
                  "refused. Each iteration takes as long as the first, unless the "
                  "structure is a whole box and there is no mask. The result is always bool.",
                  kMostIterations));
  catalog.define("scipy.ndimage.binary_dilation", kOnce, in_turn({greatest}));
  catalog.define("scipy.ndimage.binary_opening", kTwice, in_turn({least, greatest}));
  catalog.define("scipy.ndimage.binary_closing", kTwice, in_turn({greatest, least}));
  catalog.define("scipy.ndimage.generate_binary_structure", "rank, connectivity",
                 generate_binary_structure);
}

}  // namespace headrace::ranking
