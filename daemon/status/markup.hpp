#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace headrace::status {

/// HTML or SVG. Only a format in the source can make a tag: any text put into it is escaped.
class Markup {
 public:
  template <class T>
  using Inserted = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

  Markup() = default;
  template <class... Args>
  explicit Markup(fmt::format_string<Inserted<Args>...> format, const Args&... args)
      : text_(fmt::format(format, inserted(args)...)) {}

  Markup& operator+=(const Markup& more) {
    text_ += more.text_;
    return *this;
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  static std::string inserted(std::string_view text);
  static std::string inserted(const Markup& markup) { return markup.text_; }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  static Number inserted(Number number) {
    return number;
  }

  std::string text_;
};

}  // namespace headrace::status
