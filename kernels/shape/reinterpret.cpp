// x.view(dtype): the same bytes as elements of another type.

#include <algorithm>
#include <utility>

#include "core/expr/call.hpp"
#include "core/expr/refusal.hpp"
#include "core/graph/streams.hpp"
#include "kernels/chain/chain.hpp"
#include "kernels/common/relaunch.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/functions.hpp"

namespace headrace {
namespace {

/// Between wide elements and a last axis of their narrow parts. Both tiles hold the same bytes.
class Reinterpret final : public Operator {
 public:
  Reinterpret(Signature signature, DType wide) : Operator(std::move(signature)), wide_(wide) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    const Index parts = size_of(wide_) / size_of(signature().dtype);
    return relaunched(device, make_copy_kernel(device, wide_), [parts](const Launch& launch) {
      const Box box{{0, volume(shape_of(launch.result.box)) / parts}};
      return std::vector<Launch>{{.inputs = {{launch.inputs[0].data, box, {1}}},
                                  .domain = box,
                                  .result = {launch.result.data, box, {1}}}};
    });
  }

 private:
  DType wide_;
};

/// `a` has fewer than kMaxRank axes, and the last holds whole elements of `dtype`.
const Node* reinterpreted(Graph& graph, const Node* a, DType dtype) {
  const bool widens = size_of(dtype) > size_of(a->dtype);
  const auto [narrow, wide] = widens ? std::pair{a->dtype, dtype} : std::pair{dtype, a->dtype};
  const Index parts = size_of(wide) / size_of(narrow);
  Shape of_wide = a->shape;
  if (widens) of_wide.back() /= parts;
  Shape of_narrow = of_wide;
  of_narrow.push_back(parts);
  Signature signature{.name = "view",
                      .dtype = dtype,
                      .shape = widens ? of_wide : of_narrow,
                      .rules = {leading_rules(a->rank(), a->rank() + (widens ? 1 : 0))}};
  if (!widens) signature.whole_axes = {a->rank()};
  return graph.apply(std::make_shared<Reinterpret>(std::move(signature), wide),
                     {widens ? graph.reshape(a, of_narrow) : a});
}

const Node* viewed_as(Graph& graph, const Node* a, DType dtype) {
  if (size_of(dtype) == size_of(a->dtype)) return bit_cast(graph, a, dtype);
  if (a->rank() == 0) refuse("a scalar can be viewed only as a dtype of the same size");
  if (a->rank() == 1 && size_of(dtype) > size_of(a->dtype) && reads_stream(a)) {
    const Node* parts = in_whole_rows(graph, a, {-1, size_of(dtype) / size_of(a->dtype)});
    return graph.reshape(viewed_as(graph, parts, dtype), {parts->shape[0]});
  }
  const Index bytes = a->shape.back() * size_of(a->dtype);
  if (bytes % size_of(dtype) != 0) {
    refuse("the last axis holds {} bytes, which is not a whole number of {}", bytes,
           name_of(dtype));
  }
  Shape shape = a->shape;
  shape.back() = bytes / size_of(dtype);
  if (a->rank() == kMaxRank) a = graph.reshape(a, {volume(a->shape)});
  return graph.reshape(reinterpreted(graph, a, dtype), shape);
}

Value view(const Call& call) {
  const Node* a = call.array("a");
  const DType dtype = call["dtype"].dtype_or(a->dtype);
  if (dtype != DType::boolean) return viewed_as(call.graph, a, dtype);
  // A bool in a tile must be 0 or 1.
  return cast(call.graph, viewed_as(call.graph, a, DType::uint8), dtype);
}

}  // namespace

void add_view(Catalog& catalog) {
  catalog.define("ndarray.view", "a, dtype=None, !type=None", view,
                 "Sees the bytes in little-endian and C order, whatever the file's.");
}

}  // namespace headrace
