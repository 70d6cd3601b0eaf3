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

void FlagCount::add(ConstBytes flags) {
  for (const std::byte flag : flags) {
    if (flag != std::byte{0} && ++count_ <= kMostNamed) first_.push_back(seen_);
    ++seen_;
  }
}

std::optional<std::string> FlagCount::warning(const std::string& text, const Shape& shape) const {
  if (count_ == 0) return std::nullopt;
  if (shape.empty()) return text;
  std::vector<std::string> places;
  places.reserve(first_.size());
  for (const Index position : first_) places.push_back(index_text(position, shape));
  return fmt::format("{}: {} of {}, at {}{}", text, count_, seen_, fmt::join(places, ", "),
                     count_ > kMostNamed ? ", ..." : "");
}

std::optional<std::string> warning_of(const Caution& caution, const Array& flags) {
  const Index total = volume(caution.flags->shape);
  FlagCount count;
  std::vector<std::byte> block;
  for (Index start = 0; start < total; start += std::ssize(block)) {
    block.resize(std::min(kMiB, total - start));
    flags.read({{start, std::ssize(block)}}, block.data(), {1}, {});
    count.add(block);
  }
  return count.warning(caution.text, caution.flags->shape);
}

}  // namespace headrace
