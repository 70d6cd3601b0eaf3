#pragma once

#include <chrono>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "core/base/thread_pool.hpp"
#include "core/engine/engine.hpp"
#include "daemon/worker/parent.hpp"

namespace headrace::worker {

struct Prepared {
  std::shared_ptr<Work> work;
  std::chrono::steady_clock::time_point began;
};

/// The works that this worker knows, from `prepare` until they are released or discarded. While
/// there are any, it tells the parent their usage ten times a second. Of those left at its end, it
/// checkpoints and keeps what can be resumed, and discards the rest. Calls may come from any
/// thread.
class Works {
 public:
  Works(Engine& engine, Parent& parent);
  Works(const Works&) = delete;
  Works& operator=(const Works&) = delete;
  ~Works();

  std::shared_ptr<Work> prepare(const std::string& id, Job job, Approach approach);
  /// Throws if there is none.
  [[nodiscard]] Prepared at(const std::string& id);
  /// Lets the work go, and says whether it could be resumed.
  bool release(const std::string& id);
  /// The same without a checkpoint, and without waiting for one that is under way.
  void abandon(const std::string& id);
  void discard(const std::string& id, const Job& job);

  void cancel(const std::string& id);
  /// Covers those prepared later too.
  void cancel_all();
  void report_usage(const std::string& id);

 private:
  struct Entry {
    Prepared prepared;  // with no work while it is being prepared
    std::stop_source stop;
    std::optional<Job> job;  // unless its files are another worker's to discard
    bool has_reported = false;

    void cancel();
  };
  using Entries = std::map<std::string, Entry>;

  [[nodiscard]] std::shared_ptr<Work> take(const std::string& id);
  void send_usage(Entries::const_iterator first, Entries::const_iterator last, bool with_device);
  void report_while_busy(const std::stop_token& stop);

  Engine* engine_;
  Parent* parent_;
  std::mutex mutex_;  // held while usage is sent, so that the parent sees figures only rise
  std::condition_variable_any added_;
  Entries works_;
  std::multiset<std::string> ending_;  // abandoned, and with the reaper
  bool closing_ = false;
  bool has_news_ = false;  // some work has been here since the last report
  ThreadPool reaper_{"reaper", 1};
  std::jthread reporter_;
};

}  // namespace headrace::worker
