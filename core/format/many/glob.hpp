#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/files.hpp"

namespace headrace {

/// The most files that one array is read from or written to.
inline constexpr Index kMaxMembers = 1'000'000;

/// Compares runs of digits as numbers, so that 2 comes before 10.
bool naturally_before(std::string_view a, std::string_view b);

/// What the path matches, in natural order. Nothing if it is no glob: it has no wildcard, or all
/// that has one exists as it is spelled.
std::optional<std::vector<std::string>> matches_of(const Files& files, const std::string& path);

}  // namespace headrace
