#pragma once

#include <filesystem>

#include "proto/rules.hpp"

/// A job's entries for files: a path, or a mapping of the path and other keys. The normal form is
/// the mapping, with relative paths joined to `folder`.
namespace headrace::proto {

rules::Rule input_rule(const std::filesystem::path& folder);
rules::Rule output_rule(const std::filesystem::path& folder);

}  // namespace headrace::proto
