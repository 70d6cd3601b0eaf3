#include "kernels/scalar/functions.hpp"

#include <fmt/core.h>

#include <array>
#include <limits>
#include <numbers>

namespace headrace {
namespace {

constexpr auto kOperators = std::to_array<std::pair<const char*, const char*>>({
    {"+", "add"},           {"-", "subtract"},     {"*", "multiply"},    {"/", "divide"},
    {"//", "floor_divide"}, {"%", "remainder"},    {"-x", "negative"},   {"+x", "positive"},
    {"&", "bitwise_and"},   {"|", "bitwise_or"},   {"^", "bitwise_xor"}, {"~x", "invert"},
    {"<<", "left_shift"},   {">>", "right_shift"}, {"==", "equal"},      {"!=", "not_equal"},
    {"<", "less"},          {"<=", "less_equal"},  {">", "greater"},     {">=", "greater_equal"},
});

}  // namespace

void add_scalar_functions(Catalog& catalog) {
  catalog.begin_section("Dtypes, conversions and constants",
                        "A dtype may be called, as in `float32(x)`.");
  add_dtypes(catalog);
  catalog.define_constant("numpy.pi", std::numbers::pi);
  catalog.define_constant("numpy.e", std::numbers::e);
  catalog.define_constant("numpy.euler_gamma", std::numbers::egamma);
  catalog.define_constant("numpy.inf", std::numeric_limits<double>::infinity());
  catalog.define_constant("numpy.nan", std::numeric_limits<double>::quiet_NaN());
  catalog.begin_section("Arithmetic and rounding");
  add_arithmetic(catalog);
  catalog.begin_section("Comparisons, logic and bits");
  add_logic(catalog);
  catalog.begin_section("Mathematical functions");
  add_math(catalog);
  catalog.begin_section("Other elementwise functions");
  add_composites(catalog);
  for (const auto& [symbol, name] : kOperators) {
    catalog.alias(fmt::format("operator.{}", symbol), fmt::format("numpy.{}", name));
  }
}

}  // namespace headrace
