#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/format/many/members.hpp"

namespace headrace {

/// How members make one array, as their headers tell.
struct Survey {
  Axis axis = 0;
  bool is_stacked = false;    // so that the members lack `axis`
  std::vector<Index> starts;  // of each member along it, and then the array's extent
  Layout layout;
  Input input;  // all but its `array` and its functions
  std::vector<std::string> warnings;

  [[nodiscard]] Index extent_of(Index number) const { return starts[number + 1] - starts[number]; }
  [[nodiscard]] Shape shape_of_member(Index number) const;
};

/// Opens each member once, and throws unless all fit the first. Without `concat`, they are stacked.
Survey survey(Members& members, std::optional<Index> concat);

}  // namespace headrace
