#include "core/engine/cautions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace headrace {
namespace {

constexpr Index kMostNamed = 10;

std::string index_text(Index position, const Shape& shape) {
  Shape index(shape.size());
  for (Axis axis = shape.size(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return index.size() == 1 ? std::to_string(index[0]) : to_string(index);
}

}  // namespace

std::optional<std::string> warning_of(const Caution& caution, const Array& flags) {
  const Shape& shape = caution.flags->shape;
  const Index total = volume(shape);
  Index count = 0;
  std::vector<std::string> first;
  std::vector<std::byte> block;
  for (Index start = 0; start < total; start += std::ssize(block)) {
    block.resize(std::min(kMiB, total - start));
    flags.read({{start, std::ssize(block)}}, block.data(), {1}, {});
    for (Index i = 0; i < std::ssize(block); ++i) {
      if (block[i] == std::byte{0} || ++count > kMostNamed) continue;
      first.push_back(index_text(start + i, shape));
    }
  }
  if (count == 0) return std::nullopt;
  if (shape.empty()) return caution.text;
  return fmt::format("{}: {} of {}, at {}{}", caution.text, count, total, fmt::join(first, ", "),
                     count > kMostNamed ? ", ..." : "");
}

}  // namespace headrace
