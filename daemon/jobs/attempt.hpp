#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/jobs/dealer.hpp"
#include "daemon/jobs/tally.hpp"
#include "daemon/jobs/worker_pool.hpp"

namespace headrace::jobs {

struct Order {
  std::string work;  // an attempt goes on from what an earlier one with this id left
  proto::Json job;
  std::optional<std::string> trace;
  /// For a job that is suspected of killing workers: how long its worker takes no other.
  std::chrono::milliseconds probation{0};
  proto::Timeline* timeline = nullptr;  // to be filled in, if one is wanted
};

/// Whatever it is, the work's files stay until they are discarded.
struct Outcome {
  enum class Kind : std::uint8_t { succeeded, failed, stopped, lost };

  Kind kind = Kind::failed;
  std::optional<proto::Failure> cause;  // if it failed, or lost a worker
  bool was_alone = false;               // on the worker that it lost, so that it is to blame
  bool is_resumable = true;             // false if it is known that nothing worth keeping is left
};

/// One try at taking a job through the pool. One worker, the lead, prepares it and finishes each
/// pass. Idle workers help with the segments of a large pass, and leave before it is finished.
class Attempt {
 public:
  struct Events {
    std::function<void()> on_progress = [] {};
    /// Comes once, last, and never from within a call. It may destroy the attempt.
    std::function<void(const Outcome&)> on_end;
  };

  /// Starts at once; the pool must have room. It fills in `report`, but for its id, state and
  /// error.
  Attempt(WorkerPool& pool, Order order, proto::Json& report, Events events);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  ~Attempt() = default;

  /// It ends with a checkpoint, unless its outputs are already being published. A worker that takes
  /// no notice is replaced.
  void stop();
  /// The same for work that is to be discarded, which is spared the checkpoint.
  void cancel();

  /// Whether the job passed its checks, so that work began.
  [[nodiscard]] bool was_prepared() const { return !passes_.empty(); }
  /// Known once it is prepared.
  [[nodiscard]] bool uses_pipes() const { return uses_pipes_; }

 private:
  enum class Step : std::uint8_t { none, prepare, run, finish, publish, release };
  struct Pass {
    std::size_t segments = 0;
    bool is_worth_splitting = false;
  };
  struct Hand {
    Hand(Workplace& place, const std::string& work, Tenancy::Role role, Tenancy::Events events)
        : tenancy(place, work, role, std::move(events)) {}

    Tenancy tenancy;
    Step step = Step::none;  // the call that is open
    std::optional<double> segments_a_second;
    io::Subscription deadline;
  };

  Hand& take_on(Workplace& place, Tenancy::Role role);
  void call(Hand& hand, Step step, proto::Json params, io::Reply reply);
  void dismiss(Hand& hand);

  void adopt_plan(const proto::Json& plan);
  void begin_pass(std::size_t pass, const std::vector<std::size_t>& finished);
  void advance();
  void recruit();
  void run(Hand& hand);
  void finish_pass();
  void release(Hand& hand);

  void on_lost(Workplace& place, const proto::Failure& cause, bool was_alone);
  void fail(const proto::Failure& cause);
  void wind_up(Outcome outcome);

  WorkerPool* pool_;
  Order order_;
  Events events_;
  Tally tally_;

  std::vector<Pass> passes_;
  bool uses_pipes_ = false;
  std::size_t pass_ = 0;
  Dealer dealer_;
  bool splits_ = false;  // the present pass

  std::list<Hand> hands_;
  Hand* lead_ = nullptr;  // null once it has left
  std::set<const Workplace*> unable_to_help_;
  io::Subscription probation_;
  bool may_have_checkpoint_ = false;
  bool checkpoints_ = true;         // when a hand leaves
  std::optional<Outcome> outcome_;  // once it is set, the attempt ends when every hand has left
};

}  // namespace headrace::jobs
