#include "daemon/jobs/watchdog.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace headrace::jobs {
namespace {

using namespace std::chrono_literals;
using Duration = Watchdog::Duration;

constexpr Duration kLongestLoading = 30s;  // of the program and its libraries
constexpr Duration kLeastSilence = 2s;
constexpr Duration kMostSilence = 15s;
constexpr Duration kTimeToRecover = 1s;  // for a worker that was suspended along with us

double seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

void Watchdog::hear_heartbeat() {
  was_heard_ = true;
  silent_for_ = 0s;
}

void Watchdog::hear_usage(double stalled_seconds) {
  hear_heartbeat();
  unreported_for_ = 0s;
  stalled_seconds_ = stalled_seconds;
}

std::optional<std::string> Watchdog::tick(Duration timeout, bool runs_segments) {
  silent_for_ += kTick;
  const Duration silence =
      was_heard_ ? std::clamp(timeout, kLeastSilence, kMostSilence) : kLongestLoading;
  if (silent_for_ > silence) return fmt::format("was silent for {:g} s", seconds(silence));

  unreported_for_ = runs_segments ? unreported_for_ + kTick : 0s;
  overdue_for_ = stalled_seconds_ > seconds(timeout) ? overdue_for_ + kTick : 0s;
  if (overdue_for_ > kTimeToRecover || unreported_for_ > std::max(timeout, kMostSilence)) {
    return fmt::format("made no progress for {:g} s (worker_timeout)", seconds(timeout));
  }
  return std::nullopt;
}

}  // namespace headrace::jobs
