#pragma once

#include "daemon/cli/arguments.hpp"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name.
class App;
}

namespace headrace::cli {

/// Gives an empty `program` its name, commands and flags, which store what they read in
/// `arguments`.
void describe_program(CLI::App& program, Arguments& arguments);

}  // namespace headrace::cli
