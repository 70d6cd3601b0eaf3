#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "core/pipeline/inbox.hpp"
#include "core/pipeline/run.hpp"

namespace headrace {

/// Runs the sweeps of many jobs side by side, on one device's streams, threads and budgets.
///
/// It has no thread of its own. A thread that ends an operation takes the lock, unless another is
/// already waiting to, and issues all that has become ready, which never blocks.
class Pipeline {
 public:
  /// Without a `link`, it opens the device's own.
  Pipeline(Device& device, Index device_bytes, const Staging& staging, int streams,
           Stays stays = {}, std::unique_ptr<Link> link = nullptr);

  /// Waits for room on the device, and then until the segments are done. Throws the first failure.
  /// Between two steps it may give up its room to another job, and wait again.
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
  struct Visit;

  void complete(Inbox::Item completion);
  void dispatch();

  Inbox completions_;
  mutable std::mutex mutex_;
  std::vector<Visit*> visits_;
  Line line_;
  Resources resources_;  // last, so that its threads end first
};

}  // namespace headrace
