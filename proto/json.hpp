#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace headrace::proto {

/// Objects keep their entries in the order written.
using Json = nlohmann::ordered_json;

// Limits on what a user writes: a job, a configuration or a message.
inline constexpr std::size_t kMaxDocumentBytes = std::size_t{1} << 20;
inline constexpr std::size_t kMaxNesting = 32;
inline constexpr std::size_t kMaxEntries = 4096;  // of one mapping

/// One line, without the newline. Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& value);

/// Reads what one of Headrace's own programs wrote, so no limit applies. Throws Failure.
Json parse_trusted(std::string_view text);

/// JSON has no NaN or infinity, so they are "NaN", "Infinity" and "-Infinity", in quotes.
Json real_to_json(double number);
/// Whether `value` is one of those three.
bool is_special_real(const Json& value);

}  // namespace headrace::proto
