#include <fmt/format.h>

#include <string_view>

#include "daemon/manual/manual.hpp"

namespace headrace::manual {
namespace {

using Parameter = Usage::Parameter;

constexpr std::string_view kBashFunction = R"(
_headrace() {
  local words=headrace word commands flags folders files others
  local current=$2 previous=$3
  _headrace_describe "$words"
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ " $commands " == *" $word "* ]] || break
    words+=" $word"
    _headrace_describe "$words"
  done
  # Bash splits --flag=value at the equals sign.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

  COMPREPLY=()
  if [[ " $folders " == *" $previous "* ]]; then
    compopt -o dirnames
  elif [[ " $files " == *" $previous "* ]]; then
    compopt -o default
  elif [[ " $others " == *" $previous "* ]]; then
    return
  elif [[ $current == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$current")
  elif [[ $commands ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$commands" -- "$current")
  else
    compopt -o default
  fi
}
complete -F _headrace headrace
)";

bool takes_folder(const Parameter& parameter) { return parameter.value == "DIR"; }

bool takes_file(const Parameter& parameter) {
  const std::string& value = parameter.value;
  return value.starts_with("FILE") || value.ends_with("PATH") || value.ends_with("GLOB") ||
         value == "JOB";
}

bool takes_other(const Parameter& parameter) {
  return !parameter.value.empty() && !takes_folder(parameter) && !takes_file(parameter);
}

std::string flags_that(bool (*chosen)(const Parameter&), const Usage& usage) {
  std::vector<std::string> flags;
  for (const Parameter& option : usage.options) {
    if (chosen(option)) flags.insert(flags.end(), option.flags.begin(), option.flags.end());
  }
  return fmt::to_string(fmt::join(flags, " "));
}

/// For a place within single quotes, in a specification of zsh's.
std::string zsh_literal(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (std::string_view("[]:\\$`").find(c) != std::string_view::npos) escaped += '\\';
    escaped += c == '\'' ? std::string("'\\''") : std::string(1, c);
  }
  return escaped;
}

std::string zsh_value(const Parameter& parameter) {
  if (parameter.value.empty()) return "";
  std::string action = " ";
  if (takes_file(parameter)) action = "_files";
  if (takes_folder(parameter)) action = "_files -/";
  if (parameter.value.starts_with("NAME=") && takes_file(parameter)) action = "_headrace_binding";
  return fmt::format(":{}:{}", zsh_literal(parameter.value), action);
}

std::string zsh_function(const Topic& topic) {
  const Usage& usage = *topic.usage;
  std::string text = fmt::format(
      "\n_{}() {{\n  local context state state_descr line\n  typeset -A opt_args\n  _arguments -S",
      topic.page());
  const auto add = [&](const std::string& specification) {
    text += fmt::format(" \\\n    '{}'", specification);
  };
  for (const Parameter& option : usage.options) {
    for (const std::string& flag : option.flags) {
      const bool takes_equals = flag.starts_with("--") && !option.value.empty();
      add(fmt::format("{}{}{}[{}]{}", option.is_repeatable ? "*" : "", flag,
                      takes_equals ? "=" : "", zsh_literal(option.help), zsh_value(option)));
    }
  }
  for (const Parameter& operand : usage.operands) {
    add((operand.is_repeatable ? "*" : "") + zsh_value(operand));
  }
  if (usage.commands.empty()) return text + "\n}\n";

  add("(-):command:->command");
  add("(-)*:: :->rest");
  text += " && return\n  local -a commands=(\n";
  for (const Usage& command : usage.commands) {
    text += fmt::format("    '{}:{}'\n", command.name, zsh_literal(command.help));
  }
  return text + fmt::format(R"(  )
  case $state in
    command) _describe command commands ;;
    rest) _call_function - "_{}-$words[1]" ;;
  esac
}}
)",
                            topic.page());
}

}  // namespace

std::string bash_completion(const std::vector<Topic>& topics) {
  std::string text = "# shellcheck shell=bash\n\n_headrace_describe() {\n  case $1 in\n";
  for (const auto& [words, usage] : topics) {
    std::vector<std::string> commands;
    commands.reserve(usage->commands.size());
    for (const Usage& command : usage->commands) commands.push_back(command.name);
    text += fmt::format(
        "    '{}')\n      commands='{}'\n      flags='{}'\n      folders='{}'\n      files='{}'\n"
        "      others='{}'\n      ;;\n",
        words, fmt::join(commands, " "), flags_that([](const Parameter&) { return true; }, *usage),
        flags_that(takes_folder, *usage), flags_that(takes_file, *usage),
        flags_that(takes_other, *usage));
  }
  return text + "  esac\n}\n" + std::string(kBashFunction);
}

std::string zsh_completion(const std::vector<Topic>& topics) {
  std::string text = "#compdef headrace\n\n_headrace_binding() { compset -P 1 '*=' && _files }\n";
  for (const Topic& topic : topics) text += zsh_function(topic);
  return text + "\n_headrace \"$@\"\n";
}

}  // namespace headrace::manual
