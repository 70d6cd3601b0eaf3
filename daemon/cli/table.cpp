#include "daemon/cli/table.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "proto/text.hpp"

namespace headrace::cli {

std::string render_table(const Table& rows, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths.at(i) = std::max(widths.at(i), proto::printable(row[i]).size());
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = proto::printable(row[i]);
      text += alignment[i] == '<' ? fmt::format("{:<{}}  ", cell, widths[i])
                                  : fmt::format("{:>{}}  ", cell, widths[i]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

}  // namespace headrace::cli
