#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/array/box.hpp"
#include "core/graph/program.hpp"

namespace headrace {

class Device;
class Kernel;

/// Which indices along one axis of an input an operator needs for a box of its result.
struct AxisRule {
  enum class Kind : std::uint8_t {
    follow,  // those of result axis `axis`, grown by `halo` on each side
    part,    // those of result axis `axis`, along which the input lies from `start`; perhaps none
    fold,    // all, in as many tiles as need be; inputs that name one `axis` fold it together
    whole,   // all, in one tile
  };

  Kind kind = Kind::whole;
  Axis axis = 0;
  Index halo = 0;
  bool wraps = false;  // the halo continues from the far edge instead of stopping at the near one
  Index start = 0;

  static AxisRule follow(Axis axis) { return {Kind::follow, axis}; }
  static AxisRule part(Axis axis, Index start) {
    return {.kind = Kind::part, .axis = axis, .start = start};
  }
  static AxisRule fold(Axis axis) { return {Kind::fold, axis}; }
};

/// Rules by which the first `followed` axes of an input follow the result's, and the rest are
/// whole.
inline std::vector<AxisRule> leading_rules(std::size_t followed, std::size_t rank) {
  std::vector<AxisRule> rules(rank);
  for (Axis axis = 0; axis < followed; ++axis) rules[axis] = AxisRule::follow(axis);
  return rules;
}

/// How an operator's inputs reach its kernel.
enum class Intake : std::uint8_t {
  dense,    // as tiles in C order, at multiples of 256 bytes; copied on the device if need be
  strided,  // as they lie: strides may be 0, negative or in any order
  chain,    // the kernel evaluates the elementwise chain that feeds it, so no tile holds its value
};

/// What the planner knows of an operator, fixed when it is made for given inputs.
struct Signature {
  std::string name;      // for people: "mean"
  std::string settings;  // with the name and inputs, tells equal applications from different ones
  DType dtype{};
  Shape shape;
  std::vector<std::vector<AxisRule>> rules;  // by input, then by its axis
  /// Axes of the result that the kernel always computes from end to end. Along one that has a halo
  /// it computes consecutive indices. Along any other, its box may skip.
  std::vector<Axis> whole_axes;

  Intake intake = Intake::dense;
  Index state_bytes = 0;  // for each element of the result, carried between the tiles of a fold
  double operations = 1;  // arithmetic for each element of the result and of the folded axes
};

/// The most that the tiles of one launch hold, along each axis.
struct TileShapes {
  std::vector<Shape> inputs;  // as in Launch
  Shape result;
  Index folded = 1;  // elements folded into each of the result's
};

/// What a kernel is made for.
struct KernelSpec {
  Program chain;  // empty unless the operator takes one
  TileShapes largest;
};

/// Anything that is neither elementwise nor a view.
class Operator {
 public:
  explicit Operator(Signature signature) : signature_(std::move(signature)) {}
  virtual ~Operator() = default;

  [[nodiscard]] const Signature& signature() const { return signature_; }

  /// Working memory for a launch. No tile is of more than 2^30 elements.
  [[nodiscard]] virtual Index scratch_bytes(const TileShapes& /*largest*/) const { return 0; }

  /// The operator that gives the result, in any shape, from the states that `segments` parts of the
  /// fold left, as a uint32 array [segment, that shape..., word]. Without one, a fold is never
  /// split into segments.
  [[nodiscard]] virtual std::shared_ptr<const Operator> merger(Index /*segments*/) const {
    return nullptr;
  }

  [[nodiscard]] virtual std::unique_ptr<Kernel> kernel(Device& device,
                                                       const KernelSpec& spec) const = 0;

 private:
  Signature signature_;
};

}  // namespace headrace
