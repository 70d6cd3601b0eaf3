#include "proto/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>

namespace headrace::proto {
namespace {

std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lowered;
}

/// Counts insertions, deletions, replacements and swaps of neighbours.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> two_back(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    two_back.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, replaced});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], two_back[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::optional<double> bytes_in_unit(std::string_view unit) {
  const std::string name = lower_case(unit);
  if (name.empty() || name == "b") return 1;
  const std::size_t prefix = std::string_view("kmgtp").find(name.front());
  if (prefix == std::string_view::npos) return std::nullopt;
  if (name.substr(1) == "b") return std::pow(1000.0, prefix + 1);
  if (name.substr(1) == "ib") return std::pow(1024.0, prefix + 1);
  return std::nullopt;
}

struct TimeUnit {
  std::string_view name;
  double seconds;
};
constexpr auto kTimeUnits = std::to_array<TimeUnit>(
    {{"d", 86'400}, {"h", 3600}, {"min", 60}, {"m", 60}, {"s", 1}, {"", 1}, {"ms", 1e-3}});

struct Quantity {
  double count = 0;
  std::string_view unit;
};

std::optional<Quantity> quantity_in(std::string_view text) {
  double count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || std::isnan(count) || count < 0) return std::nullopt;
  std::string_view unit = text.substr(static_cast<std::size_t>(rest - text.data()));
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  return Quantity{count, unit};
}

/// Removes the first character, and returns it. If that is not UTF-8, it removes one byte.
std::optional<char32_t> take_character(std::string_view& text) {
  namespace utf = boost::locale::utf;
  const char* next = text.data();
  const utf::code_point point = utf::utf_traits<char>::decode(next, next + text.size());
  const bool is_valid = point != utf::illegal && point != utf::incomplete;
  text.remove_prefix(is_valid ? static_cast<std::size_t>(next - text.data()) : 1);
  return is_valid ? std::optional<char32_t>(point) : std::nullopt;
}

bool is_control(char32_t character) {
  return character < 0x20 || (character >= 0x7F && character < 0xA0);
}

/// Unicode's own line breaks, and the marks that turn text around.
bool moves_text(char32_t character) {
  return (character >= 0x2028 && character <= 0x202E) ||
         (character >= 0x2066 && character <= 0x2069);
}

}  // namespace

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) return false;
  }
  return true;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const std::string_view before = text;
    const std::optional<char32_t> character = take_character(text);
    if (character && moves_text(*character)) {
      shown += fmt::format("\\u{:04x}", static_cast<std::uint32_t>(*character));
    } else if (character && !is_control(*character)) {
      shown += before.substr(0, before.size() - text.size());
    } else {
      const std::uint32_t code = character.value_or(static_cast<unsigned char>(before.front()));
      shown += fmt::format("\\x{:02x}", code);
    }
  }
  return shown;
}

std::string shortened(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return std::string(text);
  std::size_t kept = 0;
  for (std::string_view rest = text; text.size() - rest.size() <= bytes; take_character(rest)) {
    kept = text.size() - rest.size();
  }
  return fmt::format("{}...", text.substr(0, kept));
}

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& known) {
  constexpr std::size_t kLongestWord = 64;  // the distance takes quadratic time
  if (word.size() > kLongestWord) return std::nullopt;
  const std::string lowered = lower_case(word);
  std::optional<std::string> best;
  std::size_t to_beat = ((word.size() + 2) / 3) + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(lowered, lower_case(candidate));
    if (distance < to_beat) {
      best = candidate;
      to_beat = distance;
    }
  }
  return best;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& known) {
  const std::optional<std::string> meant = nearest(word, known);
  return meant ? fmt::format("; did you mean '{}'?", *meant) : "";
}

std::optional<std::int64_t> parse_size(std::string_view text) {
  constexpr double kLargestExact = 0x1p53;
  const std::optional<Quantity> size = quantity_in(text);
  if (!size) return std::nullopt;
  const std::optional<double> scale = bytes_in_unit(size->unit);
  if (!scale) return std::nullopt;

  const double bytes = size->count * *scale;
  const bool splits_a_byte = *scale == 1 && bytes != std::floor(bytes);
  if (bytes > kLargestExact || splits_a_byte) return std::nullopt;
  return std::llround(bytes);
}

std::string format_size(std::int64_t bytes) {
  static constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double count = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; count >= 1024; ++unit) count /= 1024;
  return fmt::format("{:.1f} {}", count, kUnits.at(unit));
}

std::optional<double> parse_duration(std::string_view text) {
  constexpr double kCentury = 36'525.0 * 86'400;  // clocks that count nanoseconds hold under three
  const std::optional<Quantity> time = quantity_in(text);
  if (!time) return std::nullopt;
  const auto* const unit = std::ranges::find(kTimeUnits, lower_case(time->unit), &TimeUnit::name);
  if (unit == kTimeUnits.end() || time->count * unit->seconds > kCentury) return std::nullopt;
  return time->count * unit->seconds;
}

std::string format_duration(double seconds) {
  for (const TimeUnit& unit : kTimeUnits) {
    const double count = seconds / unit.seconds;
    if (count >= 1 && count == std::floor(count)) return fmt::format("{} {}", count, unit.name);
  }
  return fmt::format("{:g} s", seconds);
}

}  // namespace headrace::proto
