#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <optional>
#include <vector>

#include "core/pipeline/priority.hpp"
#include "core/pipeline/run.hpp"

namespace headrace {

/// One job's standing with a pipeline, which alone touches it while a run is under way.
struct Account {
  JobUsage usage;  // of the runs that have ended
  std::optional<std::vector<TimedSpan>> trace;
  Priority priority = Priority::normal;
  bool cancelled = false;
};

/// Runs the sweeps of many jobs side by side, on one device's streams, threads and budgets.
///
/// It has no thread of its own. Whichever thread ends an operation takes the lock and issues all
/// that this makes ready, which never blocks.
class Pipeline {
 public:
  Pipeline(Device& device, Index device_bytes, const Staging& staging, int streams);

  /// Waits for room on the device, and then until the segments are done. Throws the first failure.
  void run(const BoundSweep& bound, const std::vector<Index>& segments, Account& account,
           std::optional<Leg> leg = {});
  /// Host memory to keep between runs, or null if there is none now. It comes from the rings' share
  /// of that for coding, so the runs of other jobs always have the rest.
  Lease lend(Index bytes);
  /// Fails the account's runs, now and later.
  void cancel(Account& account);
  void check_not_cancelled(const Account& account) const;

  [[nodiscard]] JobUsage usage(const Account& account) const;
  [[nodiscard]] DeviceUsage usage() const;

 private:
  struct Entry {
    Run* run;
    Account* account;
  };

  Run::Admission admit(const Sweep& sweep, const Account& account,
                       std::unique_lock<std::mutex>& lock);
  void dispatch();

  mutable std::mutex mutex_;
  std::condition_variable changed_;  // a run ended, or memory or a place in line came free
  std::list<const Sweep*> waiting_;
  std::list<Entry> running_;
  Index device_bytes_;
  std::size_t next_lane_ = 0;
  Resources resources_;  // last, so that its threads end first
};

}  // namespace headrace
