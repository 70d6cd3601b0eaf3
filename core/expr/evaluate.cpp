#include "core/expr/evaluate.hpp"

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <ranges>

#include "core/expr/interpreter.hpp"
#include "core/expr/lexer.hpp"
#include "core/expr/refusal.hpp"

namespace headrace {
namespace {

/// A definition on its way to a value.
struct Entry {
  enum class State : std::uint8_t { waiting, started, done };

  std::string key;
  std::vector<std::string> names;
  Postfix steps;
  std::size_t examined = 0;  // the steps before this one use only names that are done
  State state = State::waiting;
};

/// Calls `action`, and completes the place of any Error with the definition `key`.
template <class Action>
void within(const std::string& key, const Action& action) {
  try {
    action();
  } catch (Error& error) {
    error.place = Place{"compute", key, error.place ? error.place->offset : std::nullopt};
    throw;
  }
}

/// `array` is what the value converts to, if anything.
std::optional<std::string> remark_on(const Value& value, const Node* array) {
  const auto* tuple = value.as<Sequence>();
  const auto is_changed = [array](const Value& item) {
    return item.node() != nullptr && (array == nullptr || item.node()->dtype != array->dtype);
  };
  if (tuple != nullptr && !tuple->is_list() && std::ranges::any_of(tuple->items(), is_changed)) {
    return fmt::format(
        "holds {} results{}; pick one with [0], or name each, as in `a, b: ...`",
        tuple->items().size(),
        array != nullptr ? fmt::format(", stacked as {}", name_of(array->dtype)) : "");
  }
  if (array == nullptr) return fmt::format("is {}, which is no array", value.describe());
  return std::nullopt;
}

class Evaluator {
 public:
  explicit Evaluator(const Context& context) : context_(context) {}

  Evaluation run(const std::vector<NamedNode>& inputs,
                 const std::vector<Definition>& definitions) && {
    for (const NamedNode& input : inputs) {
      attributed_to({"inputs", input.name, {}}, [&] { declare(input.name, input.node); });
    }
    entries_.reserve(definitions.size());  // definers_ points into it
    for (const Definition& definition : definitions) {
      within(definition.names, [&] { add(definition); });
    }
    for (Entry& entry : entries_) resolve(entry);

    Evaluation evaluation{.arrays = inputs, .warnings = std::move(warnings_)};
    for (const Entry& entry : entries_) {
      for (const std::string& name : entry.names) {
        const Node* node = as_array(names_[name]);
        if (node != nullptr) evaluation.arrays.push_back({name, node});
        if (auto remark = remark_on(names_[name], node)) evaluation.remarks[name] = *remark;
      }
    }
    return evaluation;
  }

 private:
  void declare(const std::string& name, const Value& value) {
    if (!is_name(name)) {
      refuse(
          "'{}' is not a valid name: use letters, digits and underscores, with no digit first, "
          "and no word that expressions reserve",
          name);
    }
    if (!names_.emplace(name, value).second) refuse("the name '{}' is defined twice", name);
  }

  void add(const Definition& definition) {
    Entry& entry = entries_.emplace_back(Entry{.key = definition.names});
    for (const auto part : std::views::split(definition.names, ',')) {
      entry.names.push_back(boost::trim_copy(std::string(part.begin(), part.end())));
    }
    if (entry.names.empty()) refuse("a definition needs a name");
    for (const std::string& name : entry.names) {
      if (name == "_" && entry.names.size() > 1) continue;  // discards an item, as in Python
      declare(name, None{});
      definers_[name] = &entry;
    }
    entry.steps = parse(definition.expression);
  }

  /// Evaluates `goal` after all that it needs. The chain may be too long for recursion.
  void resolve(Entry& goal) {
    std::vector<Entry*> path{&goal};
    while (goal.state != Entry::State::done) {
      Entry& entry = *path.back();
      entry.state = Entry::State::started;
      within(entry.key, [&] {
        if (Entry* needed = next_needed(entry)) {
          if (needed->state == Entry::State::started) refuse_cycle(path, *needed);
          path.push_back(needed);
        } else {
          compute(entry);
          path.pop_back();
        }
      });
    }
  }

  Entry* next_needed(Entry& entry) const {
    for (; entry.examined < entry.steps.size(); ++entry.examined) {
      const Step& step = entry.steps[entry.examined];
      if (step.kind != Step::Kind::name) continue;
      const auto found = definers_.find(step.text);
      if (found != definers_.end() && found->second->state != Entry::State::done) {
        return found->second;
      }
    }
    return nullptr;
  }

  [[noreturn]] static void refuse_cycle(const std::vector<Entry*>& path, const Entry& again) {
    std::string cycle;
    for (auto at = std::ranges::find(path, &again); at != path.end(); ++at) {
      cycle += (*at)->key + " -> ";
    }
    const Entry& last = *path.back();
    refuse_at(last.steps[last.examined].offset, "the definitions form a cycle: {}{}", cycle,
              again.key);
  }

  void compute(Entry& entry) {
    const auto [value, warning] = interpret(context_, names_, entry.steps);
    if (warning) warnings_.push_back(fmt::format("{}: {}", entry.key, *warning));
    if (const auto* callable = value.as<Callable>()) {
      refuse_at(entry.steps.back().offset, "{0} is a function; call it, as in {0}(...)",
                callable->function->name);
    }
    const std::vector<Value> items =
        entry.names.size() == 1 ? std::vector<Value>{value} : unpack(context_, value);
    if (items.size() != entry.names.size()) {
      refuse("cannot unpack {} into {} names", value.describe(), entry.names.size());
    }
    std::vector<std::string> bound;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (entry.names[i] == "_" && items.size() > 1) continue;
      names_[entry.names[i]] = items[i];
      bound.push_back(entry.names[i]);
    }
    entry.names = std::move(bound);
    entry.state = Entry::State::done;
  }

  /// Null for what only serves as an argument, such as "wrap", (None, 2) or 2**100.
  [[nodiscard]] const Node* as_array(const Value& value) const {
    try {
      return context_.numpy("asarray", {value});
    } catch (const Error&) {
      return nullptr;
    }
  }

  Context context_;
  Names names_;
  std::vector<Entry> entries_;
  std::map<std::string, Entry*> definers_;
  std::vector<std::string> warnings_;
};

}  // namespace

Evaluation evaluate(Graph& graph, const Catalog& catalog, const std::vector<NamedNode>& inputs,
                    const std::vector<Definition>& definitions, Precision precision, Index room) {
  return Evaluator({graph, catalog, precision, room}).run(inputs, definitions);
}

}  // namespace headrace
