#pragma once

#include <string>

#include "proto/json.hpp"

/// JSON values as they read in a sentence or a table.
namespace headrace::cli {

std::string word(const proto::Json& scalar);
/// "a, b, c".
std::string joined(const proto::Json& list);
/// As Python prints a tuple.
std::string shape(const proto::Json& extents);
std::string size(const proto::Json& bytes);
std::string byte_rate(double bytes_a_second);

}  // namespace headrace::cli
