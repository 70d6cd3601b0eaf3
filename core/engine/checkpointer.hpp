#pragma once

#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "core/engine/journal.hpp"

namespace headrace {

/// Decides when progress is saved, and saves it on a thread of its own: often while the work is
/// young, and seldom where saving is slow. Calls may come from any thread.
class Checkpointer {
 public:
  using Seconds = std::chrono::duration<double>;

  /// `save` is called by one thread at a time, and never again once it has thrown: after a failed
  /// sync, a second may succeed though the data is lost. `on_failure` is then called.
  Checkpointer(Seconds longest_gap, std::function<void(const Progress&)> save,
               std::function<void()> on_failure);

  /// Never waits for a save.
  void note(const Progress& progress);
  /// Saves all that was noted, now.
  void flush();
  /// Waits for a save that is under way, and gives back what else was noted.
  Progress take_back();
  /// Throws what a save has thrown.
  void check();

 private:
  using Clock = std::chrono::steady_clock;

  void save_pending();
  void save_when_due(const std::stop_token& stop);

  Seconds longest_gap_;
  std::function<void(const Progress&)> save_;
  std::function<void()> on_failure_;
  Clock::time_point began_ = Clock::now();

  std::mutex saving_;  // taken before mutex_
  std::mutex mutex_;
  std::condition_variable_any noted_;
  Progress pending_;
  std::chrono::time_point<Clock, Seconds> due_;
  std::exception_ptr failure_;
  std::jthread thread_;
};

}  // namespace headrace
