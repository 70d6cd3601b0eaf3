#pragma once

#include <chrono>
#include <cstddef>
#include <deque>
#include <list>
#include <map>
#include <string>

#include "daemon/jobs/workplace.hpp"

namespace headrace::jobs {

/// The calls that belong to no prepared work, and that any worker can answer. Each takes one of a
/// worker's threads, so they go a few at a time.
class Errands {
 public:
  static constexpr std::size_t kMostAtOnce = 16;
  static constexpr std::size_t kMostWaiting = 100'000;

  Errands(io::EventLoop& loop, std::list<Workplace>& places, const PoolLimits& limits);

  /// For a call that reads users' files. If it loses its worker, it is tried again in a process of
  /// its own, where it can harm no job. If it loses that too, its client's calls go straight
  /// there for a while. Throws Failure past kMostWaiting.
  void check(const char* method, proto::Json params, io::Reply reply, std::string client);
  /// `holder`, if there is one, gets the call for as long as it is healthy.
  void discard(proto::Json params, Workplace* holder, io::Reply reply);

  /// Errands that come before the pool has its workers wait for this.
  void begin();

  [[nodiscard]] SupervisedWorker& examiner() { return examiner_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Errand {
    const char* method;
    proto::Json params;
    io::Reply reply;
    Workplace* holder = nullptr;
    std::string client;
    int tries = 0;
  };
  struct Line {
    std::size_t most_open;
    std::deque<Errand> waiting;
    std::size_t open = 0;
  };

  void advance(Line& line);
  void send(Line& line, Errand errand);
  /// Where an errand goes next, given what became of it; nowhere if that is its answer.
  [[nodiscard]] Line* line_after(Line& line, const proto::Answer& answer);
  [[nodiscard]] bool is_distrusted(const std::string& client) const;
  [[nodiscard]] Workplace& best_place();

  std::list<Workplace>* places_;
  const PoolLimits* limits_;
  PoolLimits examiner_limits_;
  SupervisedWorker examiner_;
  Line checks_{kMostAtOnce};
  Line examinations_{1};
  Line discards_{kMostAtOnce};
  std::map<std::string, Clock::time_point> distrusted_until_;  // by client
};

}  // namespace headrace::jobs
