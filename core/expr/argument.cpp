#include "core/expr/argument.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"

namespace headrace {
namespace {

struct Spelling {
  std::string_view text;
  DType dtype;
};

constexpr auto kShortSpellings = std::to_array<Spelling>({
    {"?", DType::boolean},    {"b1", DType::boolean},     {"i1", DType::int8},
    {"i2", DType::int16},     {"i4", DType::int32},       {"i8", DType::int64},
    {"u1", DType::uint8},     {"u2", DType::uint16},      {"u4", DType::uint32},
    {"u8", DType::uint64},    {"f2", DType::float16},     {"f4", DType::float32},
    {"f8", DType::float64},   {"c8", DType::complex64},   {"c16", DType::complex128},
    {"b", DType::int8},       {"h", DType::int16},        {"i", DType::int32},
    {"l", DType::int64},      {"q", DType::int64},        {"B", DType::uint8},
    {"H", DType::uint16},     {"I", DType::uint32},       {"L", DType::uint64},
    {"Q", DType::uint64},     {"e", DType::float16},      {"f", DType::float32},
    {"d", DType::float64},    {"F", DType::complex64},    {"D", DType::complex128},
    {"int", DType::int64},    {"float", DType::float64},  {"complex", DType::complex128},
    {"half", DType::float16}, {"single", DType::float32}, {"double", DType::float64},
});

DType dtype_spelled(const std::string& text) {
  if (const auto named = dtype_named(text)) return *named;
  const std::string_view code =
      std::string_view(text).substr(text.find_first_of("<=|") == 0 ? 1 : 0);
  const auto* found = std::ranges::find(kShortSpellings, code, &Spelling::text);
  if (found != kShortSpellings.end()) return found->dtype;
  Misspelling misspelling{text, {}};
  for (int i = 0; i < kDTypeCount; ++i) {
    misspelling.known.emplace_back(name_of(static_cast<DType>(i)));
  }
  refuse_unknown(std::move(misspelling), "unknown dtype '{}'", text);
}

}  // namespace

void Argument::must_be(std::string_view what) const {
  refuse("{} must be {}, not {}", name_, what, describe());
}

bool Argument::flag() const {
  const auto value = is<Number>() ? integer_of(*as<Number>()) : std::nullopt;
  if (!value) must_be("True or False");
  return *value != 0;
}

Index Argument::integer() const {
  const auto value = known_integer();
  if (!value) must_be("an integer");
  if (*value < lowest_of(DType::int64) || *value > highest_of(DType::int64)) {
    must_be("an integer of at most 64 bits");
  }
  return static_cast<Index>(*value);
}

double Argument::real() const {
  if (const auto value = known_integer()) return static_cast<double>(*value);
  // As sqrt(2) is.
  const auto* constant =
      node() != nullptr && node()->rank() == 0 ? node()->as<Constant>() : nullptr;
  if (constant != nullptr && node()->dtype == DType::float64) {
    return std::bit_cast<std::array<double, 2>>(constant->bytes)[0];
  }
  if (constant != nullptr && node()->dtype == DType::float32) {
    return std::bit_cast<std::array<float, 4>>(constant->bytes)[0];
  }
  const auto* number = as<Number>();
  if (number == nullptr || is_complex(default_dtype(*number))) must_be("a real number");
  return complex_of(*number).real();
}

const std::string& Argument::text() const {
  if (!is<std::string>()) must_be("a string");
  return *as<std::string>();
}

DType Argument::dtype() const {
  if (const auto* named = as<DType>()) return *named;
  if (const auto* type = as<PythonType>()) return type->dtype;
  if (!is<std::string>()) must_be("a dtype");
  return dtype_spelled(text());
}

std::vector<Argument> Argument::items() const {
  if (!is<Sequence>()) return {*this};
  std::vector<Argument> items;
  for (const Value& item : as<Sequence>()->items()) items.emplace_back(name_, item);
  return items;
}

std::vector<Index> Argument::integers() const {
  std::vector<Index> integers;
  for (const Argument& item : items()) integers.push_back(item.integer());
  return integers;
}

Axis Argument::axis(std::size_t rank) const {
  const Index given = integer();
  const auto count = static_cast<Index>(rank);
  if (given < -count || given >= count) {
    refuse("{} {} is out of bounds for an array of {} dimensions", name_, given, rank);
  }
  return static_cast<Axis>(given < 0 ? given + count : given);
}

std::vector<Axis> Argument::axes(std::size_t rank) const {
  if (is<None>()) return c_order(rank);
  std::vector<Axis> axes;
  for (const Argument& item : items()) {
    const Axis next = item.axis(rank);
    if (std::ranges::count(axes, next) != 0) refuse("{} repeats axis {}", name_, next);
    axes.push_back(next);
  }
  return axes;
}

}  // namespace headrace
