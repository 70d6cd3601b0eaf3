#pragma once

#include <functional>
#include <string>

#include "daemon/cli/arguments.hpp"

namespace headrace::cli {

/// Comes before any work. Throws Failure if there is a --timeline that could not be saved, or that
/// would replace some other file.
void check_timeline_file(const Arguments& arguments);

/// Saves what `draw` gives, if there is a --timeline. The job's report has been printed by then, so
/// a failure is only noted, and spoils the status `exit`.
Exit save_timeline(const Arguments& arguments, const std::function<std::string()>& draw, Exit exit);

}  // namespace headrace::cli
