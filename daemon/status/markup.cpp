#include "daemon/status/markup.hpp"

#include "proto/text.hpp"

namespace headrace::status {

std::string Markup::inserted(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  std::string escaped;
  for (const char character : proto::printable(text)) {
    if (kSpecial.find(character) == std::string_view::npos) {
      escaped += character;
    } else {
      escaped += fmt::format("&#{};", int{character});
    }
  }
  return escaped;
}

}  // namespace headrace::status
