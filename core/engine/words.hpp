#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/array/dtype.hpp"
#include "core/base/error.hpp"

/// Values as words on one line of ASCII. A list is its length and then its items. A struct is the
/// tuple that a function `fields` gives for it, which both ways share.
namespace headrace::words {

struct Malformed : Error {
  Malformed() : Error(ErrorKind::output, "a record is malformed") {}
};

class Writer {
 public:
  template <class... Values>
  explicit Writer(const Values&... values) {
    (put(values), ...);
  }

  [[nodiscard]] const std::string& line() const { return line_; }

  void put(std::string_view text);
  void put(const std::vector<std::byte>& bytes);
  void put(DType dtype) { put(name_of(dtype)); }
  void put(std::integral auto number) { put(std::to_string(number)); }
  template <class Item>
  void put(const std::optional<Item>& item) {
    put(item ? std::vector{*item} : std::vector<Item>());
  }
  template <class Item>
  void put(const std::vector<Item>& items) {
    put(items.size());
    for (const Item& item : items) put(item);
  }
  template <class Struct>
    requires requires(const Struct& value) { fields(value); }
  void put(const Struct& value) {
    std::apply([this](const auto&... field) { (this->put(field), ...); }, fields(value));
  }

 private:
  std::string line_;
};

/// Throws Malformed.
class Reader {
 public:
  explicit Reader(std::string_view line) : rest_(line) {}

  template <class Value>
  [[nodiscard]] Value next() {
    Value value{};
    get(value);
    return value;
  }

 private:
  void get(std::string& text);
  void get(std::vector<std::byte>& bytes);
  void get(DType& dtype);
  void get(bool& flag) { flag = next<int>() != 0; }
  void get(std::integral auto& number) {
    const auto word = next<std::string>();
    const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), number);
    if (failure != std::errc() || end != word.data() + word.size()) throw Malformed();
  }
  template <class Item>
  void get(std::optional<Item>& item) {
    for (Item& given : next<std::vector<Item>>()) item = std::move(given);
  }
  template <class Item>
  void get(std::vector<Item>& items) {
    for (auto count = next<std::size_t>(); count > 0; --count) get(items.emplace_back());
  }
  template <class Struct>
    requires requires(Struct& value) { fields(value); }
  void get(Struct& value) {
    std::apply([this](auto&... field) { (this->get(field), ...); }, fields(value));
  }

  std::string_view rest_;
};

}  // namespace headrace::words
