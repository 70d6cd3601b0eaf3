#pragma once

#include <cstdint>
#include <string>

namespace headrace {

/// Every count of elements or bytes. Signed, because strides and halos go negative.
using Index = std::int64_t;

inline constexpr Index kKiB = Index{1} << 10;
inline constexpr Index kMiB = Index{1} << 20;
inline constexpr Index kGiB = Index{1} << 30;

constexpr Index ceil_div(Index count, Index unit) { return (count + unit - 1) / unit; }
constexpr Index floor_div(Index a, Index b) { return (a / b) - (a % b < 0 ? 1 : 0); }
constexpr Index round_up(Index count, Index unit) { return ceil_div(count, unit) * unit; }
constexpr Index round_down(Index count, Index unit) { return count / unit * unit; }

/// A size that a flag accepts, rounded up so that it is enough: "12MiB".
std::string size_flag(Index bytes);

}  // namespace headrace
