#include "kernels/shape/concatenate.hpp"

#include <algorithm>
#include <utility>

#include "core/expr/refusal.hpp"
#include "kernels/chain/chain.hpp"
#include "kernels/common/relaunch.hpp"

namespace headrace {
namespace {

class Concatenate final : public Operator {
 public:
  /// `starts` holds where each part begins along the axis, and then the end.
  Concatenate(Signature signature, Axis axis, std::vector<Index> starts)
      : Operator(std::move(signature)), axis_(axis), starts_(std::move(starts)) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    return relaunched(device, make_copy_kernel(device, signature().dtype),
                      [*this](const Launch& launch) { return copies(launch); });
  }

 private:
  [[nodiscard]] std::vector<Launch> copies(const Launch& launch) const {
    const Range& wanted = launch.result.box[axis_];
    const auto indices_before = [&](Index index) {
      return std::min(ceil_div(std::max<Index>(index - wanted.start, 0), wanted.step),
                      wanted.count);
    };
    std::vector<Launch> copies;
    for (std::size_t part = 0; part < launch.inputs.size(); ++part) {
      const Index first = indices_before(starts_[part]);
      if (first == indices_before(starts_[part + 1])) continue;
      const TileView& from = launch.inputs[part];
      TileView to{launch.result.data, from.box, launch.result.strides};
      to.data += first * to.strides[axis_] * size_of(signature().dtype);
      copies.push_back({.inputs = {from}, .domain = from.box, .result = to});
    }
    return copies;
  }

  Axis axis_;
  std::vector<Index> starts_;
};

}  // namespace

const Node* concatenated(Graph& graph, std::vector<const Node*> parts, Axis axis) {
  const Node* any = parts.front();
  std::erase_if(parts, [axis](const Node* part) { return part->shape[axis] == 0; });
  if (parts.size() <= 1) return parts.empty() ? any : parts.front();
  if (parts.size() > kMaxJoinedParts) {
    refuse("joining {} arrays is past the limit of {}", parts.size(), kMaxJoinedParts);
  }
  Signature signature{.name = "concatenate",
                      .settings = std::to_string(axis),
                      .dtype = any->dtype,
                      .shape = any->shape,
                      .intake = Intake::strided};
  std::vector<Index> starts{0};
  for (const Node* part : parts) {
    signature.rules.push_back(leading_rules(any->rank(), any->rank()));
    signature.rules.back()[axis] = AxisRule::part(axis, starts.back());
    starts.push_back(starts.back() + part->shape[axis]);
  }
  signature.shape[axis] = starts.back();
  return graph.apply(std::make_shared<Concatenate>(std::move(signature), axis, std::move(starts)),
                     std::move(parts));
}

const Node* slice_along(Graph& graph, const Node* array, Axis axis, Index start, Index count,
                        Index step) {
  AxisMap map = identity_map(array->rank());
  map[axis] = {axis, start, step};
  Shape shape = array->shape;
  shape[axis] = count;
  return graph.view(array, map, shape);
}

}  // namespace headrace
