// Each line is the expression of one name: a, b, c and so on. The catalog is a stand-in that only
// reads its arguments, since the real one takes many minutes to build with sanitizers.

#include <ranges>

#include "core/base/error.hpp"
#include "core/expr/call.hpp"
#include "core/expr/evaluate.hpp"
#include "tests/fuzz/target.hpp"

namespace headrace {
namespace {

Value first_array(const Call& call) {
  if (call["a"].node() == nullptr) call["a"].must_be("an array");
  return call["a"].value();
}

Value reads_arguments(const Call& call) {
  const auto axes = static_cast<Index>(call["axis"].axes(call.array("a")->rank()).size());
  return Sequence({Sequence::of(call["shape"].integers()), axes, call["scale"].real(),
                   call["dtype"].dtype_or(DType::float32), call["mode"].text(),
                   call["keep"].flag() ? 1 : 0});
}

Catalog stand_in_catalog() {
  Catalog catalog;
  catalog.begin_section("Stand-ins");
  catalog.define("numpy.asarray", "a", first_array);
  catalog.define("numpy.f",
                 "a, *shape, axis=None, scale=1.0, dtype=None, mode='wrap', keep=False, !out=None",
                 reads_arguments);
  catalog.alias("ndarray.f", "numpy.f");
  catalog.define_attribute("ndarray.shape",
                           [](const Call& call) { return Sequence::of(call.array("a")->shape); });
  catalog.define("operator.+", "a, b", first_array);
  catalog.alias("operator.[]", "operator.+");
  catalog.define_constant("numpy.int16", DType::int16);
  return catalog;
}

void evaluate_lines(std::string_view text) {
  static const Catalog kCatalog = stand_in_catalog();
  std::vector<Definition> definitions;
  for (const auto line : std::views::split(text, '\n') | std::views::take(8)) {
    const auto name = static_cast<char>('a' + definitions.size());
    definitions.push_back({{name}, {line.begin(), line.end()}});
  }
  Graph graph;
  const Node* x = graph.source(0, Layout::c_order(DType::float32, {3, 4}));
  try {
    evaluate(graph, kCatalog, {{"x", x}}, definitions, Precision::exact);
  } catch (const Error& error) {
    fuzz::require(error.place.has_value(), "an error has a place");
    const std::string& expression = definitions.at(error.place->key.at(0) - 'a').expression;
    fuzz::require(error.place->offset <= expression.size(), "an error lies in its expression");
  }
}

}  // namespace
}  // namespace headrace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  headrace::evaluate_lines(headrace::fuzz::text_of(data, size));
  return 0;
}
