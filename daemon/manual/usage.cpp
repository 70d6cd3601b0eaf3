#include "daemon/manual/usage.hpp"

#include <CLI/CLI.hpp>

#include "daemon/cli/program.hpp"

namespace headrace::manual {
namespace {

Usage::Parameter parameter_of(const CLI::Option& option) {
  Usage::Parameter parameter{.help = option.get_description(),
                             .is_repeatable = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) parameter.flags.push_back('-' + name);
  for (const std::string& name : option.get_lnames()) parameter.flags.push_back("--" + name);
  if (option.get_items_expected_max() > 0) parameter.value = option.get_type_name();
  if (parameter.value.empty() && option.get_positional()) parameter.value = option.get_name();
  return parameter;
}

Usage usage_of(const CLI::App& app) {
  Usage usage{app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    (option->get_positional() ? usage.operands : usage.options).push_back(parameter_of(*option));
  }
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    usage.commands.push_back(usage_of(*command));
  }
  return usage;
}

}  // namespace

Usage program_usage() {
  cli::Arguments unused;
  CLI::App program;
  cli::describe_program(program, unused);
  return usage_of(program);
}

}  // namespace headrace::manual
