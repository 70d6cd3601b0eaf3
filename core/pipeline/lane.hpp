#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "core/base/thread_pool.hpp"
#include "core/device/device.hpp"
#include "core/pipeline/meter.hpp"

namespace headrace {

/// How an operation ended, with its times on the host's clock.
struct Outcome {
  double start = 0;
  double end = 0;
  std::exception_ptr failure;
  std::vector<TimedSpan> turns;  // if it went back and forth between stages
};

using Completion = std::function<void(Outcome)>;

/// It may list its turns.
using HostWork = std::function<void(std::vector<TimedSpan>& turns)>;

/// Runs it on a pool, and times it. `name` labels it for a profiler.
void submit(ThreadPool& pool, std::string_view name, HostWork work, Completion done);

/// A stream, and a thread that waits on it. A host function in the stream would not do: none is
/// called once the context has failed.
class Lane {
 public:
  /// All lanes of a device share one thread as their `issuer`, since kernels share the libraries'
  /// handles. It must end before they do.
  Lane(std::unique_ptr<Stream> stream, ThreadPool& issuer)
      : stream_(std::move(stream)), issuer_(&issuer) {}

  /// Returns at once, though the driver may be held for milliseconds by a thread that pins pages.
  /// The issuer calls `enqueue`, and the lane's thread calls `done` once the device has finished,
  /// whether or not it failed.
  void submit(std::string_view name, std::function<void(Stream&)> enqueue, Completion done);
  /// For copies that their thread waits for itself.
  [[nodiscard]] Stream& stream() const { return *stream_; }

 private:
  struct Submission {
    double time = 0;
    std::unique_ptr<Event> start;
    std::unique_ptr<Event> end;
    std::exception_ptr failure;
  };

  Submission issue(std::string_view name, const std::function<void(Stream&)>& enqueue);
  Outcome await(Submission& submission);

  std::unique_ptr<Stream> stream_;
  ThreadPool* issuer_;
  std::unique_ptr<Event> last_end_;
  double last_end_time_ = 0;
  ThreadPool waiter_{"lane", 1};
};

}  // namespace headrace
