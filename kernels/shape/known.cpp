#include "kernels/shape/known.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "core/expr/promotion.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/iota.hpp"

namespace headrace {
namespace {

using Elements = std::vector<std::byte>;

Elements gathered(const std::byte* from, const Layout& layout) {
  const Index size = size_of(layout.dtype);
  Elements bytes(layout.bytes());
  std::vector<Index> position(layout.shape.size(), 0);
  for (Index at = 0; at < std::ssize(bytes); at += size, advance(position, layout.shape)) {
    const Index element =
        std::inner_product(position.begin(), position.end(), layout.strides.begin(), layout.offset);
    std::memcpy(&bytes[at], from + (element * size), size);
  }
  return bytes;
}

class Knowledge {
 public:
  const std::optional<Elements>& of(const Node* node) {
    if (const auto found = known_.find(node); found != known_.end()) return found->second;
    return known_[node] = evaluated(node);
  }

 private:
  std::optional<Elements> evaluated(const Node* node) {
    const Index count = volume(node->shape);
    if (count > kMaxKnownElements) return std::nullopt;
    if (const auto* literal = node->as<Literal>()) return literal->bytes;
    if (const auto* constant = node->as<Constant>()) {
      return gathered(constant->bytes.data(), {node->dtype, {count}, {0}});
    }
    Elements bytes(count * size_of(node->dtype));
    if (is_iota(node)) {
      for (Index i = 0; i < count; ++i) std::memcpy(&bytes[i * sizeof i], &i, sizeof i);
      return bytes;
    }
    std::vector<const void*> arguments;
    for (const Node* input : node->inputs) {
      const std::optional<Elements>& argument = of(input);
      if (!argument) return std::nullopt;
      arguments.push_back(argument->data());
    }
    if (const auto* function = node->as<ScalarFunction>()) {
      function->loop(bytes.data(), arguments.data(), count);
      return bytes;
    }
    if (const auto* view = node->as<View>()) {
      const Layout whole = Layout::c_order(node->dtype, node->inputs[0]->shape);
      return gathered(static_cast<const std::byte*>(arguments[0]),
                      viewed(whole, view->map, node->shape));
    }
    if (node->as<Requirement>() != nullptr && std::memchr(arguments[1], 0, count) != nullptr) {
      return std::nullopt;
    }
    if (node->as<Restored>() == nullptr && node->as<Requirement>() == nullptr) return std::nullopt;
    return of(node->inputs[0]);
  }

  std::map<const Node*, std::optional<Elements>> known_;
};

}  // namespace

std::optional<std::vector<double>> known_values(const Node* node) {
  const std::optional<Elements> bytes =
      is_complex(node->dtype) ? std::nullopt : Knowledge().of(node);
  if (!bytes) return std::nullopt;
  std::vector<double> values(volume(node->shape));
  const void* argument = bytes->data();
  cast_function(node->dtype, DType::float64).loop(values.data(), &argument, std::ssize(values));
  return values;
}

}  // namespace headrace
