#pragma once

#include <chrono>
#include <cstddef>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "daemon/jobs/job_queue.hpp"
#include "daemon/jobs/spread_call.hpp"

namespace headrace::jobs {

/// The open calls about work that is spread over machines. Each takes a job's place on a worker,
/// and claims its outputs as a job does. One whose client has gone is stopped.
class SpreadCalls {
 public:
  SpreadCalls(io::EventLoop& loop, WorkerPool& pool, JobQueue& queue)
      : loop_(&loop), pool_(&pool), queue_(&queue) {}

  /// Throws Failure if too many are open, or the queue is full or closed.
  void add(SpreadOrder order, io::Reply reply);
  /// Stops them all, as the daemon is stopping.
  void close();
  [[nodiscard]] bool is_idle() const { return entries_.empty(); }

 private:
  using Clock = std::chrono::steady_clock;
  /// The calls about one work are one writer.
  struct Writer {
    store::Ticket ticket;
    Targets::Claim claim;
    std::size_t calls = 0;
  };
  struct Entry {
    SpreadOrder order;
    io::Reply reply;
    Clock::time_point since = Clock::now();  // it came, and then it started
    std::optional<proto::Failure> interruption;
    bool has_claimed = false;
    std::unique_ptr<SpreadCall> call;  // null while it waits for a place
  };
  using Position = std::list<Entry>::iterator;

  /// Ends those that must end, and starts those that there is room for.
  void review();
  [[nodiscard]] std::optional<proto::Failure> reason_to_end(const Entry& entry) const;
  void start_if_there_is_room(Position entry);
  void discard_if_it_is_first(Position entry);
  void claim(Entry& entry, const proto::Json& targets);
  void end(Position entry, proto::Answer answer);

  io::EventLoop* loop_;
  WorkerPool* pool_;
  JobQueue* queue_;
  std::map<std::string, Writer> writers_;  // by the id of the work
  std::list<Entry> entries_;               // oldest first
  io::Subscription next_review_;
};

}  // namespace headrace::jobs
