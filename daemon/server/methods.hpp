#pragma once

#include <map>
#include <string>

#include "daemon/server/call.hpp"
#include "daemon/server/identity.hpp"
#include "daemon/server/views.hpp"
#include "proto/rules.hpp"

namespace headrace::store {
class Store;
}
namespace headrace::jobs {
class JobQueue;
class SpreadCalls;
class WorkerPool;
struct LiveJob;
}  // namespace headrace::jobs

namespace headrace::server {

class Submissions;
class Waiters;

/// What a client may ask once it has said hello. To all but an administrator, another's job is as
/// one that never was.
class Methods {
 public:
  Methods(store::Store& store, jobs::WorkerPool& pool, jobs::JobQueue& queue,
          jobs::SpreadCalls& spread_calls, Submissions& submissions, Waiters& waiters);

  /// Answers `call`, now or later, or throws the Failure to answer it with.
  void dispatch(const proto::Request& request, const Identity& identity, const Call& call);
  [[nodiscard]] const Views& views() const { return views_; }

 private:
  struct Asked {
    proto::Json params;
    const Identity* identity;
    Call call;
  };
  struct Method {
    void (Methods::*handler)(const Asked&);
    proto::rules::Rule params;
  };

  void submit(const Asked& asked);
  void plan(const Asked& asked);
  void status(const Asked& asked);
  void wait(const Asked& asked);
  void watch(const Asked& asked);
  void cancel(const Asked& asked);
  void list(const Asked& asked);
  void timeline(const Asked& asked);
  template <auto Asks>
  void spread(const Asked& asked);
  /// The job, if it has not ended. Otherwise the call is answered from the history.
  jobs::LiveJob* live_job(const Asked& asked);

  store::Store* store_;
  jobs::WorkerPool* pool_;
  jobs::JobQueue* queue_;
  jobs::SpreadCalls* spread_calls_;
  Submissions* submissions_;
  Waiters* waiters_;
  Views views_;
  std::map<std::string, Method> methods_;
};

}  // namespace headrace::server
