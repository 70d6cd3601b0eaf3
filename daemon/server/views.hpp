#pragma once

#include <functional>
#include <optional>
#include <string>

#include "daemon/server/identity.hpp"
#include "daemon/status/view.hpp"
#include "daemon/store/store.hpp"

namespace headrace::jobs {
class JobQueue;
}

namespace headrace::server {

inline store::Viewer viewer_of(const Identity& identity) {
  return identity.is_admin ? store::Viewer() : identity.id;
}

/// Gathers what is shown of jobs. The loop only copies the reports of a few that are running: the
/// rest, and `render`, is done on the thread of the store's long reads.
class Views {
 public:
  template <class View>
  using Render = std::function<std::string(const View&)>;

  Views(store::Store& store, jobs::JobQueue& queue) : store_(&store), queue_(&queue) {}

  /// The reply has no text if the viewer has no such job.
  void show_job(const store::Viewer& viewer, const std::string& id, Render<status::JobView> render,
                store::Store::Reply reply) const;
  /// With `before`, the ended jobs are those that ended before the job of that id.
  void show_overview(const store::Viewer& viewer, const std::optional<std::string>& before,
                     Render<status::Overview> render, store::Store::Reply reply) const;

 private:
  store::Store* store_;
  jobs::JobQueue* queue_;
};

}  // namespace headrace::server
