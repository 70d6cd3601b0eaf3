#include "core/format/tiff/hyperstack.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <map>

namespace headrace::tiff {

char axis_letter(const std::string& name) {
  static const std::map<std::string, char> kLetters{
      {"t", 'T'},     {"time", 'T'},  {"frame", 'T'},   {"z", 'Z'},     {"depth", 'Z'},
      {"slice", 'Z'}, {"c", 'C'},     {"channel", 'C'}, {"y", 'Y'},     {"height", 'Y'},
      {"x", 'X'},     {"width", 'X'}, {"s", 'S'},       {"sample", 'S'}};
  const auto found = kLetters.find(boost::algorithm::to_lower_copy(name, std::locale::classic()));
  return found != kLetters.end() ? found->second : 'Q';
}

std::string hyperstack_axes(const NewArray& array, std::size_t count, std::string_view flavour) {
  constexpr std::array<std::string_view, 4> kUsual{"", "Z", "ZC", "TZC"};
  if (count >= kUsual.size() || array.shape.size() < 2) {
    throw Error(ErrorKind::invalid,
                "{}: {} has the axes Y and X, and up to three before them, so not the shape {}",
                array.spec.path, flavour, to_string(array.shape));
  }
  const std::vector<std::string>& names = array.metadata.dimension_names;
  std::string axes;
  for (const std::string& name : names) axes += axis_letter(name);
  const std::string outer = axes.substr(0, count);
  const bool are_known = !axes.empty() && std::ranges::all_of(outer, [&](char letter) {
    return std::ranges::count(kUsual.back(), letter) == 1 && std::ranges::count(outer, letter) == 1;
  });
  if (array.spec.dimension_names && !(are_known && axes.substr(count).starts_with("YX"))) {
    throw Error(ErrorKind::invalid,
                "{}: in {}, dimension_names are T, Z or C, and then Y and X; not {}",
                array.spec.path, flavour, fmt::join(names, ", "));
  }
  return are_known ? outer : std::string(kUsual[count]);
}

}  // namespace headrace::tiff
