#include "core/expr/function.hpp"

#include <algorithm>

#include "core/expr/parser.hpp"
#include "core/expr/refusal.hpp"

namespace headrace {
namespace {

bool consume(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

/// Removes the text up to the next comma that is outside parentheses, and returns it.
std::string_view next_item(std::string_view& text) {
  const std::size_t comma = text.find(", ");
  const std::size_t end = text.find('(') < comma ? text.find(')') + 1 : comma;
  const std::string_view item = text.substr(0, end);
  text.remove_prefix(std::min(item.size() + 2, text.size()));
  return item;
}

Value default_of(std::string_view text) {
  if (!consume(text, '(')) return parse_literal(text);
  text.remove_suffix(1);
  std::vector<Value> items;
  while (!text.empty()) items.push_back(parse_literal(next_item(text)));
  return Sequence(std::move(items));
}

/// Matches a call's arguments to a function's parameters, one at a time.
class Binder {
 public:
  explicit Binder(const Function& function) : function_(function), values_(parameters().size()) {}

  void add(const Given& given) {
    const std::size_t at = given.keyword.empty() ? next_position() : position_of(given.keyword);
    const Parameter& parameter = parameters()[at];
    if (parameter.is_variadic) {
      variadic_.push_back(given.value);
      return;
    }
    if (values_[at]) refuse("{}() is given '{}' twice", function_.name, parameter.name);
    const Value usual = parameter.default_value.value_or(None{});
    if (!parameter.is_supported && given.value.describe() != usual.describe()) {
      refuse("the argument '{}' of {}() is not supported", parameter.name, function_.name);
    }
    values_[at] = given.value;
  }

  [[nodiscard]] std::vector<Argument> finish() const {
    std::vector<Argument> arguments;
    for (std::size_t at = 0; at < values_.size(); ++at) {
      const Parameter& parameter = parameters()[at];
      std::optional<Value> value = values_[at] ? values_[at] : parameter.default_value;
      // f(2, 3) and f((2, 3)) mean the same.
      if (parameter.is_variadic) value = variadic_.size() == 1 ? variadic_[0] : Sequence(variadic_);
      if (!value) refuse("{}() needs the argument '{}'", function_.name, parameter.name);
      arguments.emplace_back(parameter.name, *value);
    }
    return arguments;
  }

 private:
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return function_.parameters; }

  std::size_t next_position() {
    if (position_ == parameters().size() || parameters()[position_].is_keyword_only) {
      refuse("{}() takes at most {} positional arguments", function_.name, position_);
    }
    return parameters()[position_].is_variadic ? position_ : position_++;
  }

  [[nodiscard]] std::size_t position_of(const std::string& keyword) const {
    const auto found = std::ranges::find(parameters(), keyword, &Parameter::name);
    if (found != parameters().end()) return static_cast<std::size_t>(found - parameters().begin());
    Misspelling misspelling{keyword, {}};
    for (const Parameter& parameter : parameters()) {
      if (parameter.is_supported) misspelling.known.push_back(parameter.name);
    }
    refuse_unknown(std::move(misspelling), "{}() has no argument '{}'", function_.name, keyword);
  }

  const Function& function_;
  std::vector<std::optional<Value>> values_;
  std::vector<Value> variadic_;
  std::size_t position_ = 0;
};

}  // namespace

std::vector<Parameter> parse_parameters(std::string_view text) {
  std::vector<Parameter> parameters;
  bool past_star = false;
  while (!text.empty()) {
    std::string_view item = next_item(text);
    Parameter parameter{.is_keyword_only = past_star};
    parameter.is_variadic = consume(item, '*');
    parameter.is_supported = !consume(item, '!');
    past_star = past_star || parameter.is_variadic;
    if (item.empty()) continue;
    const std::size_t equals = item.find('=');
    parameter.name = item.substr(0, equals);
    if (equals != std::string_view::npos) {
      parameter.default_value = default_of(item.substr(equals + 1));
    }
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

std::vector<Argument> Function::bind(const std::vector<Given>& given) const {
  Binder binder(*this);
  for (const Given& argument : given) {
    if (argument.offset) {
      attributed_to({.offset = argument.offset}, [&] { binder.add(argument); });
    } else {
      binder.add(argument);
    }
  }
  return binder.finish();
}

}  // namespace headrace
