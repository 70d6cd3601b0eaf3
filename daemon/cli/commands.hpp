#pragma once

#include "daemon/cli/arguments.hpp"

/// A Failure that a command throws is a refusal before any work.
namespace headrace::cli {

// With a worker of their own.
Exit eval(const Arguments& arguments);
Exit run(const Arguments& arguments);
Exit plan(const Arguments& arguments);
Exit info(const Arguments& arguments);
Exit doctor(const Arguments& arguments);
Exit tune(const Arguments& arguments);
Exit serve(const Arguments& arguments);

// Clients of a daemon.
Exit submit(const Arguments& arguments);
Exit status(const Arguments& arguments);
Exit wait(const Arguments& arguments);
Exit cancel(const Arguments& arguments);
Exit list(const Arguments& arguments);
Exit health(const Arguments& arguments);

// On a state directory, whether or not a daemon runs.
Exit add_token(const Arguments& arguments);
Exit list_tokens(const Arguments& arguments);
Exit remove_token(const Arguments& arguments);

}  // namespace headrace::cli
