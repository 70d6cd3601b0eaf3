#pragma once

#include <optional>
#include <string>

#include "core/graph/graph.hpp"

namespace headrace {

/// The caution's text, with how many of its flags are true and where the first are, if any is.
/// `flags` holds them along one axis.
std::optional<std::string> warning_of(const Caution& caution, const Array& flags);

}  // namespace headrace
