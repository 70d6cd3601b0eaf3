#include "kernels/filter/arguments.hpp"

#include <algorithm>
#include <array>

#include "core/expr/refusal.hpp"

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

}  // namespace

Border border_of(const Argument& mode) {
  const auto* found = std::ranges::find(kModes, mode.text(), &Mode::name);
  if (found != kModes.end()) return found->border;
  Misspelling misspelling{mode.text(), {}};
  for (const Mode& known : kModes) misspelling.known.emplace_back(known.name);
  refuse_unknown(std::move(misspelling), "unknown mode '{}'", mode.text());
}

std::vector<Argument> per_axis(const Argument& argument, std::size_t count) {
  std::vector<Argument> items = argument.items();
  if (!argument.is<Sequence>()) items.resize(count, argument);
  if (items.size() != count) {
    argument.must_be(fmt::format("one value, or one for each of {} axes", count));
  }
  return items;
}

}  // namespace headrace
