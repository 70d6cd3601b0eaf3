#pragma once

#include "core/base/error.hpp"

namespace headrace {

/// What is refused for passing kMaxElements, and might do if it were shorter.
struct TooManyElements : Error {
  explicit TooManyElements(std::string_view what_is_past)
      : Error(ErrorKind::invalid, "{} the limit of 2^54 elements", what_is_past) {}
};

}  // namespace headrace
