#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/jobs/tally.hpp"
#include "daemon/jobs/workplace.hpp"
#include "daemon/store/rows.hpp"

namespace headrace::jobs {

/// What a client asks of work that it spreads over several machines.
struct SpreadOrder {
  enum class Verb : std::uint8_t { prepare, run, finish, discard };

  Verb verb = Verb::prepare;
  std::string name;  // the client's, for the work
  std::string id;    // of its hidden files
  proto::Json job;   // as a worker takes it
  std::size_t pass = 0;
  std::vector<std::size_t> segments;
  std::string owner_name;
  store::Viewer viewer;  // whose jobs a refusal may name
  std::function<bool()> is_abandoned;
};

/// One order on one worker, which takes the work up from its files, does the step, syncs and lets
/// it go. So nothing of the work stays in a daemon between calls.
class SpreadCall {
 public:
  struct Events {
    /// Throws Failure if the job may not write these now.
    std::function<void(const proto::Json& targets)> on_targets;
    /// Comes once, last, and never from within a call. It may destroy this.
    io::Reply on_end;
  };

  /// Starts at once. The order must outlive it.
  SpreadCall(Workplace& place, const SpreadOrder& order, Events events);
  SpreadCall(const SpreadCall&) = delete;
  SpreadCall& operator=(const SpreadCall&) = delete;
  ~SpreadCall() = default;

  /// It fails for the first reason that it is given, unless its step is done by then. A worker that
  /// takes no notice within `patience` is replaced.
  void interrupt(const proto::Failure& reason, std::optional<std::chrono::milliseconds> patience);

 private:
  void take_up(bool joins);
  void proceed(proto::Json plan, bool has_joined);
  void take_step(const proto::Json& plan, bool is_needed);
  void release(proto::Answer answer);
  void end(proto::Answer answer);

  const SpreadOrder* order_;
  Events events_;
  proto::Json report_;
  Tally tally_{report_};
  bool is_counting_ = false;
  std::optional<proto::Failure> interruption_;
  io::Subscription deadline_;
  Tenancy tenancy_;
};

}  // namespace headrace::jobs
