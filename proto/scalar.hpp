#pragma once

#include <string>

#include "proto/json.hpp"

/// YAML's scalars. Unquoted, `1e3` is a number as an attribute, but keeps its spelling as a name or
/// an expression. So such a scalar is held as JSON's binary type until a rule reads it either way.
namespace headrace::proto {

/// The value for a scalar that is written without quotes.
Json plain_scalar(const std::string& text);

/// A scalar as it was written. Anything else gives its JSON.
std::string spelling(const Json& value);

/// A scalar with the type that YAML 1.2 gives it. Anything else is returned as it is.
Json typed(const Json& value);

}  // namespace headrace::proto
