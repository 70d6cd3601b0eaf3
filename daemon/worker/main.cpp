#include <fmt/core.h>

#include <csignal>
#include <exception>
#include <string>

#include "daemon/worker/parent.hpp"
#include "daemon/worker/pulse.hpp"
#include "daemon/worker/service.hpp"

int main(int argc, char** argv) try {
  if (argc != 2 || std::string(argv[1]).find_first_not_of("0123456789") != std::string::npos) {
    fmt::print(stderr, "usage: headrace-worker SOCKET-FD\nheadrace starts this program itself.\n");
    return 2;
  }
  // A terminal or a service manager signals the whole group, but the stop is the parent's to lead.
  // The last two would kill the process where a write should fail.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE, SIGXFSZ})
    std::signal(signal, SIG_IGN);

  headrace::worker::Parent parent(std::stoi(argv[1]));
  const headrace::worker::Pulse pulse(parent);
  headrace::worker::serve(parent);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "headrace-worker: %s\n", error.what());
  return 1;
}
