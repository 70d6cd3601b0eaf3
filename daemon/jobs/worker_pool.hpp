#pragma once

#include <cstddef>
#include <functional>
#include <list>
#include <map>
#include <string>
#include <vector>

#include "daemon/jobs/errands.hpp"
#include "daemon/jobs/workplace.hpp"

namespace headrace::jobs {

/// One worker for each device, and the choice among them. Replies and events come only from the
/// loop, never from within a call. It must outlive every Attempt.
class WorkerPool {
 public:
  /// Workers are numbered from 0, and two may have one device. Usage starts again from nothing
  /// after a worker was lost or asleep.
  struct Events {
    /// `replaces` is false for a worker's first start, and when it wakes.
    std::function<void(std::size_t worker, const proto::Json& device, bool replaces)> on_ready =
        [](auto&&...) {};
    /// It died, hung, or could not start.
    std::function<void(std::size_t worker, const proto::Failure& cause)> on_lost = [](auto&&...) {};
    std::function<void(std::size_t worker)> on_asleep = [](std::size_t) {};
    std::function<void(std::size_t worker, const proto::Json& usage)> on_usage = [](auto&&...) {};
    /// There may be room now, for a reason other than the end of an attempt.
    std::function<void()> on_room = [] {};
  };

  /// `settings` are those of a worker's `start`, but `device` may name several, and
  /// `standard_output` and `standard_error` are descriptors of this process.
  WorkerPool(io::EventLoop& loop, proto::Json settings, PoolLimits limits, Events events);

  /// Runs the loop until each worker has started or failed to, or `abandon` holds. Throws Failure
  /// if none could.
  void start(const std::function<bool()>& abandon);
  /// Runs the loop until `done`, for which attempts that were stopped have a few seconds. Then
  /// their workers are killed, and soon after it returns regardless.
  void wind_down(const std::function<bool()>& done);
  /// Hangs up, and runs the loop until the workers have gone. With `wind_down` it takes under 9 s.
  void stop();
  void set_limits(const PoolLimits& limits);

  [[nodiscard]] std::size_t size() const { return places_.size(); }
  /// Whether any worker is up, or merely asleep.
  [[nodiscard]] bool ready() const;
  /// Were each worker to have `extra_places` more.
  [[nodiscard]] bool has_room(std::size_t extra_places = 0) const {
    return place_for_job(limits_.places + extra_places) != nullptr;
  }
  [[nodiscard]] bool has_room_for_suspect() const { return place_for_suspect() != nullptr; }

  // These three throw Failure when too many calls wait.
  void plan(proto::Json job, io::Reply reply, std::string client = {});
  void describe(proto::Json file, io::Reply reply);
  void probe(proto::Json folders, io::Reply reply);
  /// Removes what attempts left of a work, once the last has ended.
  void discard(std::string work, proto::Json job, io::Reply reply);

 private:
  friend class Attempt;
  friend class SpreadCalls;
  using Clock = std::chrono::steady_clock;

  void await_predecessors(const std::function<bool()>& abandon);
  void add_worker(WorkerSetup setup);
  /// Whether `done` came to hold in time.
  bool run_until(Clock::time_point limit, const std::function<bool()>& done);

  [[nodiscard]] Workplace* place_for_job(std::size_t places = SIZE_MAX) const;
  [[nodiscard]] Workplace* place_for_suspect() const;
  /// The idle workers whose devices are like that of `lead`. Those that sleep are woken instead.
  [[nodiscard]] std::vector<Workplace*> helpers_for(const Workplace& lead);

  io::EventLoop* loop_;
  WorkerSetup whole_;
  PoolLimits limits_;
  Events events_;
  io::Descriptor lock_;
  std::optional<Clock::time_point> stop_began_;
  io::Subscription room_notice_;
  mutable std::list<Workplace> places_;      // choosing one changes nothing
  std::map<std::string, Workplace*> leads_;  // by work; each may hold it until it is discarded
  Errands errands_;
};

}  // namespace headrace::jobs
