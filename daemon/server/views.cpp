#include "daemon/server/views.hpp"

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "daemon/jobs/job_queue.hpp"

namespace headrace::server {
namespace {

using status::JobView;
using store::Tables;

constexpr std::int64_t kMostRunning = 32;
constexpr std::int64_t kMostQueued = 10;
constexpr std::int64_t kMostEnded = 25;

/// What the queue knows of a job that has started, which is ahead of the store.
struct Glimpse {
  explicit Glimpse(const jobs::LiveJob& job)
      : id(job.ticket.id), report(job.report_text()), timeline(job.timeline) {}

  std::string id;
  std::string report;
  proto::Timeline timeline;
};

/// A job may have ended since its glimpse, or have been forgotten since its id was read.
std::optional<JobView> view_of(Tables& tables, const std::string& id, const store::Viewer& viewer,
                               const Glimpse* glimpse = nullptr) {
  const std::optional<store::Record> record = tables.record(id, viewer);
  if (!record) return std::nullopt;
  JobView view{.submitted = record->submitted, .ended = record->ended};
  if (!record->job.empty()) view.job = proto::parse_trusted(record->job);
  if (glimpse && !record->ended) {
    view.report = proto::parse_trusted(glimpse->report);
    view.timeline = glimpse->timeline;
    return view;
  }
  view.report = proto::parse_trusted(record->report);
  view.timeline = proto::timeline_from(record->timeline);
  // Its report may be from a daemon that was killed while it ran.
  if (!record->ended) view.report["state"] = proto::name_of(proto::State::queued);
  return view;
}

struct Running {
  std::vector<Glimpse> first;
  std::set<std::string> ids;  // of all
};

status::Excerpt running_jobs(Tables& tables, const store::Viewer& viewer, const Running& running) {
  status::Excerpt excerpt{.count = std::ssize(running.ids)};
  for (const Glimpse& glimpse : running.first) {
    std::optional<JobView> job = view_of(tables, glimpse.id, viewer, &glimpse);
    if (job && !job->ended) {
      excerpt.jobs.push_back(std::move(*job));
    } else {
      --excerpt.count;
    }
  }
  return excerpt;
}

status::Excerpt queued_jobs(Tables& tables, const store::Viewer& viewer, const Running& running) {
  status::Excerpt excerpt;
  const std::int64_t most = kMostQueued + std::ssize(running.ids);
  const std::vector<std::string> ids = tables.first_unended(viewer, most);
  for (const std::string& id : ids) {
    if (running.ids.contains(id) || std::ssize(excerpt.jobs) == kMostQueued) continue;
    std::optional<JobView> job = view_of(tables, id, viewer);
    if (job && !job->ended) excerpt.jobs.push_back(std::move(*job));
  }
  excerpt.count = std::max<std::int64_t>(tables.count_unended(viewer) - std::ssize(running.ids),
                                         std::ssize(excerpt.jobs));
  return excerpt;
}

}  // namespace

void Views::show_job(const store::Viewer& viewer, const std::string& id, Render<JobView> render,
                     store::Store::Reply reply) const {
  std::optional<Glimpse> glimpse;
  if (const jobs::LiveJob* job = queue_->find(id, viewer)) glimpse.emplace(*job);
  store_->scan(
      [viewer, id, glimpse = std::move(glimpse), render = std::move(render)](Tables& tables) {
        const auto job = view_of(tables, id, viewer, glimpse ? &*glimpse : nullptr);
        return job ? std::optional(render(*job)) : std::nullopt;
      },
      std::move(reply));
}

void Views::show_overview(const store::Viewer& viewer, const std::optional<std::string>& before,
                          Render<status::Overview> render, store::Store::Reply reply) const {
  Running running;
  for (const jobs::LiveJob* job : queue_->running_jobs(viewer)) {
    if (std::ssize(running.first) < kMostRunning) running.first.emplace_back(*job);
    running.ids.insert(job->ticket.id);
  }
  store_->scan(
      [viewer, before, running = std::move(running), render = std::move(render)](Tables& tables) {
        status::Overview overview{running_jobs(tables, viewer, running),
                                  queued_jobs(tables, viewer, running)};
        std::vector<std::string> ids = tables.last_ended(viewer, before, kMostEnded + 1);
        overview.has_older = std::ssize(ids) > kMostEnded;
        if (overview.has_older) ids.pop_back();
        for (const std::string& id : ids) {
          if (auto job = view_of(tables, id, viewer)) overview.ended.push_back(std::move(*job));
        }
        return render(overview);
      },
      std::move(reply));
}

}  // namespace headrace::server
