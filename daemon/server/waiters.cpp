#include "daemon/server/waiters.hpp"

#include <algorithm>
#include <utility>

namespace headrace::server {
namespace {

proto::Failure stopping(const std::string& id) {
  return {proto::kind::kUnavailable,
          "the daemon is stopping; job {} is kept, and goes on when it starts again", id};
}

}  // namespace

void Waiters::add(const std::string& id, const Call& call, bool wants_progress) {
  if (closed_) throw stopping(id);
  by_job_[id].push_back({call, wants_progress});
  if (++count_ >= next_sweep_) drop_abandoned();
}

/// Runs each time that their number has doubled, which costs a constant for each.
void Waiters::drop_abandoned() {
  for (auto& [id, waiters] : by_job_) {
    count_ -= std::erase_if(waiters, [](const Waiter& one) { return one.call.is_abandoned(); });
  }
  std::erase_if(by_job_, [](const auto& entry) { return entry.second.empty(); });
  next_sweep_ = std::max(2 * count_, kFewestToSweep);
}

void Waiters::tell_progress(const std::string& id, const proto::Json& report) const {
  const auto found = by_job_.find(id);
  if (found == by_job_.end()) return;
  for (const Waiter& waiter : found->second) {
    if (waiter.wants_progress) waiter.call.tell_progress(report);
  }
}

void Waiters::answer(const std::string& id, const std::string& report) {
  const auto entry = by_job_.extract(id);
  if (!entry) return;
  count_ -= entry.mapped().size();
  for (const Waiter& waiter : entry.mapped()) waiter.call.succeed_with_text(report);
}

void Waiters::close() {
  closed_ = true;
  for (const auto& [id, waiters] : std::exchange(by_job_, {})) {
    for (const Waiter& waiter : waiters) waiter.call.fail(stopping(id));
  }
}

}  // namespace headrace::server
