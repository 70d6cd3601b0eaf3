#pragma once

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "daemon/jobs/job_queue.hpp"
#include "daemon/server/call.hpp"

namespace headrace::server {

/// Takes each `submit` through the look-up of its key, a worker's checks and the commit. Those with
/// one key take turns, so a repeat gets the first one's id, and only once that job is on the disk.
class Submissions {
 public:
  Submissions(store::Store& store, jobs::WorkerPool& pool, jobs::JobQueue& queue)
      : store_(&store), pool_(&pool), queue_(&queue) {}

  void submit(jobs::Application application, const Call& call);

 private:
  using Key = std::pair<std::string, std::string>;  // with its owner first
  struct Pending {
    jobs::Application application;
    Call call;
  };

  void look_up(const Key& key);
  void answer(const Key& key, const proto::Answer& answer);
  void admit(jobs::Application application, const io::Reply& reply);

  store::Store* store_;
  jobs::WorkerPool* pool_;
  jobs::JobQueue* queue_;
  std::map<Key, std::deque<Pending>> by_key_;
};

}  // namespace headrace::server
