#include "core/engine/words.hpp"

#include <algorithm>
#include <span>

namespace headrace::words {
namespace {

constexpr std::string_view kEmpty = "%";

}  // namespace

void Writer::put(std::string_view text) {
  if (!line_.empty()) line_ += ' ';
  if (text.empty()) line_ += kEmpty;
  for (const char c : text) {
    if (c > ' ' && c <= '~' && c != '%') {
      line_ += c;
    } else {
      line_ += fmt::format("%{:02X}", static_cast<unsigned char>(c));
    }
  }
}

void Writer::put(const std::vector<std::byte>& bytes) {
  put(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

void Reader::get(std::string& text) {
  const std::string_view word = rest_.substr(0, rest_.find(' '));
  rest_.remove_prefix(std::min(word.size() + 1, rest_.size()));
  if (word.empty()) throw Malformed();
  if (word == kEmpty) return;
  for (std::size_t at = 0; at < word.size(); ++at) {
    auto c = static_cast<unsigned char>(word[at]);
    if (c == '%') {
      const std::string_view digits = word.substr(at + 1, 2);
      const char* const first = digits.data();
      if (std::from_chars(first, first + digits.size(), c, 16).ptr - first != 2) throw Malformed();
      at += 2;
    }
    text += static_cast<char>(c);
  }
}

void Reader::get(std::vector<std::byte>& bytes) {
  const auto text = next<std::string>();
  const auto given = std::as_bytes(std::span(text));
  bytes.assign(given.begin(), given.end());
}

void Reader::get(DType& dtype) {
  const std::optional<DType> named = dtype_named(next<std::string>());
  if (!named) throw Malformed();
  dtype = *named;
}

}  // namespace headrace::words
