#include "daemon/cli/words.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "proto/text.hpp"

namespace headrace::cli {

using proto::Json;

std::string word(const Json& scalar) {
  if (scalar.is_null()) return "none";
  return scalar.is_string() ? scalar.get<std::string>() : proto::to_text(scalar);
}

std::string joined(const Json& list) {
  std::vector<std::string> words;
  for (const Json& item : list) words.push_back(word(item));
  return fmt::format("{}", fmt::join(words, ", "));
}

std::string shape(const Json& extents) {
  if (extents.is_null()) return word(extents);
  return fmt::format("({}{})", joined(extents), extents.size() == 1 ? "," : "");
}

std::string size(const Json& bytes) { return proto::format_size(bytes); }

std::string byte_rate(double bytes_a_second) {
  const double giga = bytes_a_second / 1e9;
  return giga >= 1 ? fmt::format("{:.1f} GB/s", giga) : fmt::format("{:.1f} MB/s", giga * 1e3);
}

}  // namespace headrace::cli
