#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "daemon/cli/arguments.hpp"
#include "daemon/cli/print.hpp"
#include "proto/failure.hpp"

namespace headrace::cli {
namespace {

/// The first process of a container gets no signal that it has no handler for. These stand in
/// until a command sets its own.
void heed_signals_as_init() {
  if (::getpid() != 1) return;
  for (const int signal : {SIGINT, SIGTERM}) {
    std::signal(signal, [](int received) { std::_Exit(128 + received); });
  }
}

Exit run_command(const std::vector<std::string>& words) {
  // Known even when the rest of the line cannot be read.
  const bool json = std::ranges::find(words, "--json") != words.end();
  try {
    const std::optional<Arguments> arguments = parse_arguments(words);
    return arguments ? arguments->command(*arguments) : Exit::done;
  } catch (const proto::Failure& failure) {
    print_refusal(failure, json);
    return failure.kind == proto::kind::kCancelled ? Exit::interrupted : Exit::refused;
  }
}

}  // namespace
}  // namespace headrace::cli

int main(int argc, char** argv) try {
  // A reader that has gone must not kill the program before it has cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  headrace::cli::heed_signals_as_init();
  return static_cast<int>(headrace::cli::run_command({argv + 1, argv + argc}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "headrace: %s\n", error.what());
  return static_cast<int>(headrace::cli::Exit::failed);
}
