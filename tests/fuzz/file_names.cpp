// The input is two names, on a line each.
#include "core/format/many/glob.hpp"
#include "core/format/many/name_pattern.hpp"
#include "tests/fuzz/target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace headrace;  // NOLINT(google-build-using-namespace)
  const std::string text(fuzz::text_of(data, size));
  const std::string a = text.substr(0, text.find('\n'));
  const std::string b = text.substr(text.find('\n') + 1);
  fuzz::require((naturally_before(a, b) != naturally_before(b, a)) == (a != b),
                "of two different names, exactly one comes first");
  try {
    const auto pattern = NamePattern::of(a);
    if (!pattern) return 0;
    const auto number = pattern->number(b).value_or(static_cast<Index>(size));
    fuzz::require(pattern->number(pattern->name(number)) == number, "a name gives its number back");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a good answer.
  }
  return 0;
}
