#include "core/pipeline/pipeline.hpp"

#include <algorithm>
#include <condition_variable>
#include <ranges>

#include "core/base/alignment.hpp"
#include "core/base/error.hpp"

namespace headrace {
namespace {

Error cancellation() { return {ErrorKind::cancelled, "the job was cancelled"}; }

/// Asks the run of the lowest rank, again and again, until none has anything to issue.
void issue_by_rank(std::vector<Run*> runs, Stage stage) {
  const auto rank = [stage](const Run* run) { return run->rank(stage); };
  std::ranges::make_heap(runs, std::greater{}, rank);
  while (!runs.empty()) {
    std::ranges::pop_heap(runs, std::greater{}, rank);
    if (runs.back()->issue(stage)) {
      std::ranges::push_heap(runs, std::greater{}, rank);
    } else {
      runs.pop_back();
    }
  }
}

/// Gives up a lock for as long as it lives.
class Unlocked {
 public:
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(&lock) { lock.unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock_->lock(); }

 private:
  std::unique_lock<std::mutex>* lock_;
};

}  // namespace

/// A call of `run`, which waits in line while it has no Run. It begins and ends under the lock.
struct Pipeline::Visit {
  Visit(Pipeline& host, Account& visitor) : pipeline(&host), account(&visitor) {
    host.visits_.push_back(this);
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() {
    std::erase(pipeline->visits_, this);
    run.reset();  // others may be waiting for its memory, or its buffers
    route.reset();
    pipeline->line_.admit();
    pipeline->dispatch();
  }

  Admission wait_for_memory(const Sweep& sweep, double debt, std::unique_lock<std::mutex>& lock) {
    Line::Place place(pipeline->line_, sweep, account->priority, now(), debt,
                      [this] { changed.notify_one(); });
    changed.wait(lock, [&] { return account->cancelled || place.is_decided(); });
    if (account->cancelled) throw cancellation();
    return place.take();
  }

  Pipeline* pipeline;
  Account* account;
  std::condition_variable changed;
  std::optional<Route> route;
  std::optional<Run> run;
};

Pipeline::Pipeline(Device& device, Index device_bytes, const Staging& staging, int streams,
                   Stays stays, std::unique_ptr<Link> link)
    : line_(resources_, stays),
      resources_(device, device_bytes, staging, streams, std::move(link)) {}

void Pipeline::run(const BoundSweep& bound, const std::vector<Index>& segments, Account& account,
                   std::optional<Leg> leg) {
  Journey journey{Schedule(*bound.sweep, segments, nullptr, leg), !leg};
  const double share = leg ? 0
                           : static_cast<double>(segments.size()) /
                                 static_cast<double>(std::max<Index>(bound.sweep->segments, 1));
  std::unique_lock lock(mutex_);
  Visit visit(*this, account);
  double debt = 0;
  while (!journey.schedule.done()) {
    Admission admission = visit.wait_for_memory(*bound.sweep, debt, lock);
    const double admitted_at = now();
    Route& route = visit.route.emplace(*bound.sweep, bound.transport, share, resources_);
    if (route.is_mapped()) {
      const Unlocked unlocked(lock);
      route.pin_tiles();
    }
    if (account.cancelled) throw cancellation();
    Run& run = visit.run.emplace(bound, journey, account, std::move(admission), route, line_,
                                 resources_, std::bind_front(&Pipeline::complete, this));
    dispatch();
    visit.changed.wait(lock, [&] { return run.ended(); });
    if (route.is_mapped()) {
      const Unlocked unlocked(lock);
      route.unpin_tiles();
    }
    run.report(account.usage);
    if (const std::exception_ptr failure = run.take_failure()) std::rethrow_exception(failure);
    debt = line_.debt_of(admitted_at, now());
    visit.run.reset();
    visit.route.reset();
  }
}

Lease Pipeline::lend(Index bytes) {
  const std::scoped_lock lock(mutex_);
  const Staging& staging = resources_.staging;
  Lease lent = resources_.coding.lease(
      bytes, round_up(staging.coding_bytes - staging.ring_bytes(), kBufferAlignment));
  return {lent.release(), [this, give_back = lent.get_deleter()](std::byte* memory) {
            const std::scoped_lock relock(mutex_);
            give_back(memory);
            line_.admit();
          }};
}

void Pipeline::complete(Inbox::Item completion) {
  if (!completions_.add(std::move(completion))) return;
  const std::scoped_lock lock(mutex_);
  for (const Inbox::Item& each : completions_.take()) each();
  dispatch();
}

void Pipeline::dispatch() {
  std::vector<Run*> runs;
  for (Visit* visit : visits_) {
    if (visit->run) runs.push_back(&*visit->run);
  }
  const double time = now();
  // Later stages first, since they free what earlier ones wait for.
  for (const Stage stage : std::views::reverse(kStages)) issue_by_rank(runs, stage);

  PerStage<Activity> activities{};
  for (Visit* visit : visits_) {
    if (!visit->run) continue;
    std::ranges::transform(activities, visit->run->observe(time), activities.begin(),
                           [](Activity a, Activity b) { return std::max(a, b); });
    if (visit->run->ended()) visit->changed.notify_one();
  }
  resources_.meter.observe(time, activities, std::nullopt);
}

void Pipeline::cancel(Account& account) {
  const std::scoped_lock lock(mutex_);
  account.cancelled = true;
  for (Visit* visit : visits_) {
    if (visit->account != &account) continue;
    if (visit->run) visit->run->fail(std::make_exception_ptr(cancellation()));
    visit->changed.notify_one();
  }
}

void Pipeline::check_not_cancelled(const Account& account) const {
  const std::scoped_lock lock(mutex_);
  if (account.cancelled) throw cancellation();
}

JobUsage Pipeline::usage(const Account& account) const {
  const std::scoped_lock lock(mutex_);
  JobUsage usage = account.usage;
  for (const Visit* visit : visits_) {
    if (visit->account == &account && visit->run) visit->run->report(usage);
  }
  return usage;
}

DeviceUsage Pipeline::usage() const {
  const std::scoped_lock lock(mutex_);
  return {resources_.meter.stages(), resources_.tiles.used(),
          resources_.uploads.used() + resources_.downloads.used() + resources_.coding.used(),
          resources_.meter.stalled_seconds(now())};
}

}  // namespace headrace
