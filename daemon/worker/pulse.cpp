#include "daemon/worker/pulse.hpp"

#include <sys/prctl.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <csignal>
#include <mutex>

#include "proto/rpc.hpp"

namespace headrace::worker {
namespace {

constexpr std::chrono::milliseconds kPeriod{250};
constexpr std::chrono::seconds kTimeAsOrphan{3};

/// False if it was cut short.
bool pause(const std::stop_token& stop, std::chrono::milliseconds duration) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  return !std::condition_variable_any().wait_for(lock, stop, duration,
                                                 [&] { return stop.stop_requested(); });
}

void beat(const std::stop_token& stop, Parent& parent, pid_t parent_id) {
  const std::string line = proto::request_line({std::nullopt, "heartbeat", proto::Json::object()});
  while (::getppid() == parent_id) {
    if (!pause(stop, kPeriod)) return;
    parent.send(line);
  }
  if (pause(stop, kTimeAsOrphan)) ::_exit(1);
}

}  // namespace

Pulse::Pulse(Parent& parent) : thread_(beat, std::ref(parent), ::getppid()) {
  ::prctl(PR_SET_PDEATHSIG, SIGCONT);  // or one that was stopped would never notice
}

}  // namespace headrace::worker
