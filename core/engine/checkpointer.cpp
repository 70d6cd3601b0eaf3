#include "core/engine/checkpointer.hpp"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

constexpr Checkpointer::Seconds kShortestGap{0.1};
// A crash takes between these shares of the work. Within them, saving is under way for at most a
// twentieth of the time.
constexpr double kLeastShareOfAge = 1.0 / 16;
constexpr double kMostShareOfAge = 1.0 / 4;
constexpr double kGapsToASave = 20;

}  // namespace

Checkpointer::Checkpointer(Seconds longest_gap, std::function<void(const Progress&)> save,
                           std::function<void()> on_failure)
    : longest_gap_(longest_gap),
      save_(std::move(save)),
      on_failure_(std::move(on_failure)),
      due_(began_ + std::min(kShortestGap, longest_gap)),
      thread_([this](const std::stop_token& stop) { save_when_due(stop); }) {}

void Checkpointer::note(const Progress& progress) {
  const std::scoped_lock lock(mutex_);
  if (pending_.empty()) noted_.notify_one();
  pending_.add(progress);
}

void Checkpointer::flush() {
  save_pending();
  check();
}

Progress Checkpointer::take_back() {
  const std::scoped_lock saving(saving_);
  const std::scoped_lock lock(mutex_);
  return std::exchange(pending_, {});
}

void Checkpointer::check() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

void Checkpointer::save_pending() {
  const std::scoped_lock saving(saving_);
  std::unique_lock lock(mutex_);
  const Progress taken = std::exchange(pending_, {});
  if (taken.empty() || failure_) return;
  lock.unlock();

  const Clock::time_point start = Clock::now();
  try {
    save_(taken);
  } catch (...) {
    lock.lock();
    failure_ = std::current_exception();
    lock.unlock();
    on_failure_();
    return;
  }
  const Clock::time_point end = Clock::now();
  const Seconds age = end - began_;
  const Seconds gap =
      std::max(kShortestGap, std::clamp<Seconds>(kGapsToASave * (end - start),
                                                 kLeastShareOfAge * age, kMostShareOfAge * age));
  lock.lock();
  due_ = end + std::min(gap, longest_gap_);
}

void Checkpointer::save_when_due(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (noted_.wait(lock, stop, [this] { return !pending_.empty(); })) {
    noted_.wait_for(lock, stop, due_ - Clock::now(), [] { return false; });
    if (stop.stop_requested()) return;
    lock.unlock();
    save_pending();
    lock.lock();
  }
}

}  // namespace headrace
