#include "core/pipeline/pipeline.hpp"

#include <algorithm>
#include <ranges>

#include "core/base/error.hpp"
#include "core/plan/estimate.hpp"

namespace headrace {
namespace {

Error cancellation() { return {ErrorKind::cancelled, "the job was cancelled"}; }

/// Settles for fewer blocks at once rather than wait.
bool lease_coding(const Coding& coding, Arena& arena, Run::Admission& admission) {
  if (coding.least_bytes() == 0) return true;
  for (Index blocks = coding.blocks; blocks > 0; blocks /= 2) {
    admission.coding = arena.lease(blocks * coding.least_bytes());
    if (!admission.coding) continue;
    const Bytes all(admission.coding.get(), blocks * coding.least_bytes());
    admission.decoding = all.first(blocks * coding.load_bytes);
    admission.encoding = all.last(blocks * coding.store_bytes);
    return true;
  }
  return false;
}

}  // namespace

Pipeline::Pipeline(Device& device, Index device_bytes, const Staging& staging, int streams)
    : device_bytes_(device_bytes), resources_(device, device_bytes, staging, streams) {}

void Pipeline::run(const BoundSweep& bound, const std::vector<Index>& segments, Account& account,
                   std::optional<Leg> leg) {
  const auto after_completion = [this](const std::function<void()>& complete) {
    const std::scoped_lock lock(mutex_);
    complete();
    dispatch();
  };
  std::unique_lock lock(mutex_);
  std::optional<Run> run;
  run.emplace(bound, segments, leg, admit(*bound.sweep, account, lock), resources_,
              after_completion, account.trace ? &*account.trace : nullptr);
  const auto entry = running_.insert(running_.end(), {&*run, &account});
  dispatch();
  changed_.wait(lock, [&] { return run->ended(); });

  running_.erase(entry);
  run->report(account.usage);
  const std::exception_ptr failure = run->take_failure();
  run.reset();  // others may be waiting for its memory
  dispatch();
  changed_.notify_all();
  if (failure) std::rethrow_exception(failure);
}

Lease Pipeline::lend(Index bytes) {
  const std::scoped_lock lock(mutex_);
  const Staging& staging = resources_.staging;
  Lease lent = resources_.coding.lease(
      bytes, round_up(staging.coding_bytes - staging.ring_bytes(), kBufferAlignment));
  return {lent.release(), [this, give_back = lent.get_deleter()](std::byte* memory) {
            const std::scoped_lock relock(mutex_);
            give_back(memory);
            changed_.notify_all();
          }};
}

// First come, first served, except that a later sweep may take the last share of the memory. A plan
// for a shared device never needs that share, so small jobs pass large ones without starving them.
Run::Admission Pipeline::admit(const Sweep& sweep, const Account& account,
                               std::unique_lock<std::mutex>& lock) {
  const Index last_share =
      round_up(device_bytes_ - (device_bytes_ / Limits::kShares), kBufferAlignment);
  const auto place = waiting_.insert(waiting_.end(), &sweep);
  const Coding coding(sweep, resources_.staging);
  Run::Admission admission;
  changed_.wait(lock, [&] {
    if (account.cancelled) return true;
    Lease fault = resources_.faults.lease(sizeof(const char*));
    Lease tiles = resources_.tiles.lease(sweep.estimate.device_bytes,
                                         place == waiting_.begin() ? 0 : last_share);
    if (!fault || !tiles) return false;
    // With nothing running, only what is lent is in the way, and that may never come back.
    if (!lease_coding(coding, resources_.coding, admission)) return running_.empty();
    admission.tiles = std::move(tiles);
    admission.fault = std::move(fault);
    return true;
  });
  waiting_.erase(place);
  changed_.notify_all();
  if (account.cancelled) throw cancellation();
  if (!admission.fault) {
    throw Error(ErrorKind::budget,
                "this job's chunks need {} of --host-memory, which the buffers of pipes have taken",
                size_flag(coding.least_bytes()));
  }

  for (Index stream = 0; stream < sweep.streams; ++stream) {
    admission.lanes.push_back(&resources_.compute(next_lane_++));
  }
  return admission;
}

void Pipeline::dispatch() {
  const double time = now();
  // Later stages first, since they free what earlier ones wait for.
  for (const Stage stage : std::views::reverse(kStages)) {
    while (true) {
      const auto served =
          std::ranges::find_if(running_, [&](Entry& entry) { return entry.run->issue(stage); });
      if (served == running_.end()) break;
      running_.splice(running_.end(), running_, served);
    }
  }

  PerStage<Activity> activities{};
  for (const Entry& entry : running_) {
    std::ranges::transform(activities, entry.run->observe(time), activities.begin(),
                           [](Activity a, Activity b) { return std::max(a, b); });
    if (entry.run->ended()) changed_.notify_all();
  }
  resources_.meter.observe(time, activities, std::nullopt);
}

void Pipeline::cancel(Account& account) {
  const std::scoped_lock lock(mutex_);
  account.cancelled = true;
  for (const Entry& entry : running_) {
    if (entry.account == &account) entry.run->fail(std::make_exception_ptr(cancellation()));
  }
  changed_.notify_all();
}

void Pipeline::check_not_cancelled(const Account& account) const {
  const std::scoped_lock lock(mutex_);
  if (account.cancelled) throw cancellation();
}

JobUsage Pipeline::usage(const Account& account) const {
  const std::scoped_lock lock(mutex_);
  JobUsage usage = account.usage;
  for (const Entry& entry : running_) {
    if (entry.account == &account) entry.run->report(usage);
  }
  return usage;
}

DeviceUsage Pipeline::usage() const {
  const std::scoped_lock lock(mutex_);
  return {resources_.meter.stages(), resources_.tiles.used(),
          resources_.uploads.used() + resources_.downloads.used() + resources_.coding.used()};
}

}  // namespace headrace
