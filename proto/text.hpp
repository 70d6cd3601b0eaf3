#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace headrace::proto {

bool is_utf8(std::string_view text);

/// Spells out control characters and bytes that are not UTF-8, so that a user's text cannot forge a
/// log line or drive a terminal.
std::string printable(std::string_view text);

/// At most `bytes` of it, in whole characters, and "..." if there is more.
std::string shortened(std::string_view text, std::size_t bytes);

/// The known word that `word` is most likely a slip for, if any is close.
std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known);

/// "; did you mean 'x'?", to follow a message, or nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

/// Reads "4096", "64KiB" or "1.5GB" as bytes.
std::optional<std::int64_t> parse_size(std::string_view text);

/// For people: "1.5 GiB".
std::string format_size(std::int64_t bytes);

/// Reads "30", "250ms", "30s", "10m", "2h" or "7d" as seconds.
std::optional<double> parse_duration(std::string_view text);

/// In the largest unit that divides it: "90 s", "10 min".
std::string format_duration(double seconds);

}  // namespace headrace::proto
