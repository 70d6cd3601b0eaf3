#include "kernels/filter/arguments.hpp"

#include <algorithm>
#include <array>

#include "core/expr/refusal.hpp"
#include "kernels/shape/known.hpp"

namespace headrace {
namespace {

struct Mode {
  std::string_view name;
  Border border;
};

constexpr auto kModes = std::to_array<Mode>({
    {"reflect", Border::reflect},
    {"grid-mirror", Border::reflect},
    {"mirror", Border::mirror},
    {"nearest", Border::nearest},
    {"wrap", Border::wrap},
    {"grid-wrap", Border::wrap},
    {"constant", Border::constant},
    {"grid-constant", Border::constant},
});

/// A list in place of a vector that is known before any work, such as `2 / array([1, 0.5])`.
Argument as_list(const Argument& argument) {
  const Node* array = argument.node();
  const auto values = array != nullptr && array->rank() == 1 ? known_values(array) : std::nullopt;
  if (!values) return argument;
  std::vector<Value> items;
  for (const double value : *values) {
    items.emplace_back(is_inexact(array->dtype) ? Number{value}
                                                : Number{static_cast<BigInt>(value)});
  }
  return {argument.name(), Sequence(std::move(items))};
}

}  // namespace

Border border_of(const Argument& mode) {
  const auto* found = std::ranges::find(kModes, mode.text(), &Mode::name);
  if (found != kModes.end()) return found->border;
  Misspelling misspelling{mode.text(), {}};
  for (const Mode& known : kModes) misspelling.known.emplace_back(known.name);
  refuse_unknown(std::move(misspelling), "unknown mode '{}'", mode.text());
}

std::vector<Argument> per_axis(const Argument& argument, std::size_t count) {
  const Argument listed = as_list(argument);
  std::vector<Argument> items = listed.items();
  if (!listed.is<Sequence>()) items.resize(count, argument);
  if (items.size() != count) {
    argument.must_be(fmt::format("one value, or one for each of {} axes", count));
  }
  return items;
}

}  // namespace headrace
