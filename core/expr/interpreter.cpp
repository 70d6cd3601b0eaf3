#include "core/expr/interpreter.hpp"

#include <algorithm>
#include <array>

#include "core/expr/python.hpp"
#include "core/expr/refusal.hpp"

namespace headrace {
namespace {

/// Where a bare name is looked for, in order.
constexpr std::array kBareScopes{"numpy",     "scipy.ndimage", "numpy.linalg",
                                 "numpy.fft", "builtins",      "headrace"};

/// The names that notebooks import libraries under.
constexpr auto kPrefixes = std::to_array<std::pair<std::string_view, const char*>>({
    {"np", "numpy"},
    {"numpy", "numpy"},
    {"scipy", "scipy"},
    {"ndimage", "scipy.ndimage"},
    {"ndi", "scipy.ndimage"},
});

constexpr Index kLargeArray = Index{1} << 20;  // elements
constexpr Index kMaxUnpacked = 64;

/// A warning, if a large array came out in double precision that nobody asked for.
std::optional<std::string> promotion_warning(const std::vector<Given>& given, const Value& result) {
  const auto is_large = [](const Node* n) {
    return n != nullptr && volume(n->shape) >= kLargeArray;
  };
  const auto is_double = [](const Node* n) { return real_dtype(n->dtype) == DType::float64; };
  if (!is_large(result.node()) || !is_double(result.node())) return std::nullopt;
  const Node* promoted = nullptr;
  for (const Given& argument : given) {
    const Value& value = argument.value;
    if (value.is<DType>() || value.is<PythonType>() || value.is<std::string>()) return std::nullopt;
    if (!is_large(value.node())) continue;
    if (is_double(value.node())) return std::nullopt;
    promoted = value.node();
  }
  if (promoted == nullptr) return std::nullopt;
  return fmt::format("{} turns {} by promotion; cast the operands to {} if that is precise enough",
                     Value(promoted).describe(), name_of(result.node()->dtype),
                     result.node()->dtype == DType::float64 ? "float32" : "complex64");
}

class Interpreter {
 public:
  Interpreter(const Context& context, const Names& names) : context_(context), names_(names) {}

  Interpretation run(const Postfix& steps) && {
    for (const Step& step : steps) attributed_to({.offset = step.offset}, [&] { execute(step); });
    return {stack_.back().given.value, warning_};
  }

 private:
  struct Entry {
    Given given;
    bool is_starred = false;
  };

  void execute(const Step& step) {
    if (step.kind == Step::Kind::star) {
      stack_.back().is_starred = true;
    } else if (step.kind == Step::Kind::keyword) {
      stack_.back().given.keyword = step.text;
      stack_.back().given.offset = step.offset;
    } else {
      Value value = value_of(step, pop(step.count));
      stack_.push_back({{.value = std::move(value), .offset = step.offset}});
    }
  }

  Value value_of(const Step& step, const std::vector<Given>& given) {
    std::vector<Value> values(given.size());
    std::ranges::transform(given, values.begin(), &Given::value);
    switch (step.kind) {
      case Step::Kind::name:
        if (const auto found = names_.find(step.text); found != names_.end()) return found->second;
        return global(step);
      case Step::Kind::callee:
        return global(step);
      case Step::Kind::attribute:
        return attribute(pop(1)[0].value, step.text);
      case Step::Kind::operation:
        return checked(given, context_.operate(step.text, values));
      case Step::Kind::call:
        return call(pop(1)[0].value, given);
      case Step::Kind::tuple:
      case Step::Kind::list:
        return Sequence(std::move(values), step.kind == Step::Kind::list);
      case Step::Kind::slice:
        return make_slice(values[0], values[1], values[2]);
      default:
        return step.value;
    }
  }

  std::vector<Given> pop(std::size_t count) {
    std::vector<Given> popped;
    for (const Entry& entry : std::span(stack_).last(count)) {
      if (!entry.is_starred) {
        popped.push_back(entry.given);
        continue;
      }
      for (Value& item : unpack(context_, entry.given.value)) {
        popped.push_back({.value = std::move(item), .offset = entry.given.offset});
      }
      if (popped.size() > Sequence::kMaxItems) {
        refuse("unpacking goes past the limit of {} items", Sequence::kMaxItems);
      }
    }
    stack_.resize(stack_.size() - count);
    return popped;
  }

  /// What the catalog holds under `scope`, looked up on the array `self` if there is one.
  [[nodiscard]] std::optional<Value> member(std::string_view scope, std::string_view name,
                                            const Node* self = nullptr) const {
    const std::string path = fmt::format("{}.{}", scope, name);
    if (context_.catalog.has_scope(path)) return Scope{path};
    const Function* function = context_.catalog.find(path);
    if (function == nullptr) return std::nullopt;
    if (!function->is_attribute) return Callable{function, self};
    return context_.invoke(*function, {{.value = self != nullptr ? Value(self) : None{}}});
  }

  [[nodiscard]] Value global(const Step& step) const {
    const std::string& name = step.text;
    for (const auto& [prefix, scope] : kPrefixes) {
      if (name == prefix) return Scope{scope};
    }
    const bool is_called = step.kind == Step::Kind::callee;
    for (const char* scope : kBareScopes) {
      // fft(x) calls a function, and fft.fft(x) looks in a scope.
      const auto found = member(scope, name);
      if (found && !(is_called && found->is<Scope>())) return *found;
    }
    if (names_.contains(name)) refuse("'{}' is a name in the job, not a function", name);
    Misspelling misspelling{name, {}};
    if (!is_called) {
      for (const auto& entry : names_) misspelling.known.push_back(entry.first);
    }
    for (const char* scope : kBareScopes) {
      std::ranges::move(context_.catalog.names_in(scope), std::back_inserter(misspelling.known));
    }
    refuse_unknown(std::move(misspelling), "unknown {} '{}'", is_called ? "function" : "name",
                   name);
  }

  [[nodiscard]] Value attribute(const Value& owner, const std::string& name) const {
    const auto* scope = owner.as<Scope>();
    if (scope == nullptr && owner.node() == nullptr) {
      refuse("{} has no attribute '{}'", owner.describe(), name);
    }
    const std::string path = scope != nullptr ? scope->path : "ndarray";
    if (const auto found = member(path, name, owner.node())) return *found;
    refuse_unknown({name, context_.catalog.names_in(path)}, "{}.{} is unknown or not supported",
                   path, name);
  }

  Value call(const Value& callee, std::vector<Given> given) {
    if (callee.is<DType>() || callee.is<PythonType>()) {
      given.insert(given.begin(), {.value = callee});
      return context_.invoke(context_.catalog.at("operator.cast"), given);
    }
    const auto* callable = callee.as<Callable>();
    if (callable == nullptr) refuse("{} cannot be called", callee.describe());
    if (callable->self != nullptr) given.insert(given.begin(), {.value = callable->self});
    return checked(given, context_.invoke(*callable->function, given));
  }

  Value checked(const std::vector<Given>& given, Value result) {
    if (!warning_) warning_ = promotion_warning(given, result);
    return result;
  }

  const Context& context_;
  const Names& names_;
  std::vector<Entry> stack_;
  std::optional<std::string> warning_;
};

}  // namespace

Interpretation interpret(const Context& context, const Names& names, const Postfix& steps) {
  return Interpreter(context, names).run(steps);
}

std::vector<Value> unpack(const Context& context, const Value& value) {
  if (const auto* sequence = value.as<Sequence>()) return sequence->items();
  const Node* array = value.node();
  if (array == nullptr || array->rank() == 0) refuse("cannot unpack {}", value.describe());
  if (array->shape[0] > kMaxUnpacked) {
    refuse("cannot unpack {}: the limit is {} items", value.describe(), kMaxUnpacked);
  }
  std::vector<Value> items;
  items.reserve(array->shape[0]);
  for (Index i = 0; i < array->shape[0]; ++i) items.push_back(context.operate("[]", {array, i}));
  return items;
}

}  // namespace headrace
