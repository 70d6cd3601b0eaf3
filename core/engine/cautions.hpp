#pragma once

#include <optional>
#include <string>

#include "core/graph/graph.hpp"

namespace headrace {

/// Counts a caution's flags as they come, in C order.
class FlagCount {
 public:
  void add(ConstBytes flags);
  /// The text, with how many flags were true and where the first were, if any was.
  [[nodiscard]] std::optional<std::string> warning(const std::string& text,
                                                   const Shape& shape) const;

 private:
  Index seen_ = 0;
  Index count_ = 0;
  std::vector<Index> first_;
};

/// The caution's text, with how many of its flags are true and where the first are, if any is.
/// `flags` holds them along one axis.
std::optional<std::string> warning_of(const Caution& caution, const Array& flags);

}  // namespace headrace
