// A size such as "1.5GB".

#include "proto/text.hpp"
#include "tests/fuzz/target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using headrace::fuzz::require;
  using headrace::proto::parse_size;
  const auto bytes = parse_size(headrace::fuzz::text_of(data, size));
  if (!bytes) return 0;
  require(*bytes >= 0, "a size is not negative");
  require(parse_size(std::to_string(*bytes)) == bytes, "a count of bytes reads as itself");
  const auto shown = parse_size(headrace::proto::format_size(*bytes));
  require(shown && std::abs(*shown - *bytes) <= *bytes / 19, "a size is shown to one decimal");
  return 0;
}
