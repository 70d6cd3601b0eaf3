#include "daemon/server/methods.hpp"

#include <utility>
#include <vector>

#include "daemon/jobs/spread_calls.hpp"
#include "daemon/server/spread_params.hpp"
#include "daemon/server/submissions.hpp"
#include "daemon/server/waiters.hpp"
#include "daemon/status/picture.hpp"
#include "proto/job.hpp"
#include "proto/text.hpp"

namespace headrace::server {
namespace {

namespace rules = proto::rules;
using jobs::LiveJob;
using proto::Answer;
using proto::Failure;
using proto::Json;
using store::Store;
using Verb = jobs::SpreadOrder::Verb;

constexpr std::size_t kListedByDefault = 1000;
constexpr std::size_t kLongestKey = 256;

std::optional<std::string> optional_text(const Json& params, const char* name) {
  if (!params.contains(name)) return std::nullopt;
  return params[name].get<std::string>();
}

Json submission_key(const Json& value) {
  Json key = rules::text(value);
  if (key.get_ref<const std::string&>().size() > kLongestKey) {
    rules::refuse(fmt::format("text within the limit of {} bytes", kLongestKey), value);
  }
  return key;
}

Json job_within_roots(const Json& job, const Identity& identity) {
  Json checked = proto::checked_job(job);
  if (!identity.access.is_null()) checked["access"] = identity.access;
  return checked;
}

/// Answers with what the store finds. Meanwhile the client's further calls wait, so one that asks
/// for much and reads nothing cannot fill the memory with answers.
Store::Reply answering(const Call& call, std::string id) {
  return [call, id = std::move(id), hold = call.hold_input()](Store::Found found) {
    if (found.text) {
      call.succeed_with_text(std::move(*found.text));
    } else {
      call.fail(
          found.failure.value_or(Failure(proto::kind::kInvalid, "no job has the id '{}'", id)));
    }
  };
}

}  // namespace

Methods::Methods(Store& store, jobs::WorkerPool& pool, jobs::JobQueue& queue,
                 jobs::SpreadCalls& spread_calls, Submissions& submissions, Waiters& waiters)
    : store_(&store),
      pool_(&pool),
      queue_(&queue),
      spread_calls_(&spread_calls),
      submissions_(&submissions),
      waiters_(&waiters),
      views_(store, queue) {
  // The job is checked apart, so that the place of a fault is the same as in a file.
  const rules::Key job{"job", rules::anything, rules::kRequired};
  const rules::Rule id = rules::record({{"id", rules::text, rules::kRequired}});
  const rules::Rule page = rules::record(
      {{"state", rules::one_of({proto::kStateNames.begin(), proto::kStateNames.end()})},
       {"limit", rules::integer(1)},
       {"after", rules::text}});
  methods_ = {{"submit", {&Methods::submit, rules::record({job, {"key", submission_key}})}},
              {"plan", {&Methods::plan, rules::record({job})}},
              {"status", {&Methods::status, id}},
              {"wait", {&Methods::wait, id}},
              {"watch", {&Methods::watch, id}},
              {"cancel", {&Methods::cancel, id}},
              {"timeline", {&Methods::timeline, id}},
              {"prepare", {&Methods::spread<Verb::prepare>, spread_params(Verb::prepare)}},
              {"run", {&Methods::spread<Verb::run>, spread_params(Verb::run)}},
              {"finish", {&Methods::spread<Verb::finish>, spread_params(Verb::finish)}},
              {"discard", {&Methods::spread<Verb::discard>, spread_params(Verb::discard)}},
              {"list", {&Methods::list, page}}};
}

void Methods::dispatch(const proto::Request& request, const Identity& identity, const Call& call) {
  if (const auto found = methods_.find(request.method); found != methods_.end()) {
    const Method& method = found->second;
    (this->*method.handler)({rules::check(method.params, request.params), &identity, call});
    return;
  }
  std::vector<std::string> known;
  known.reserve(methods_.size());
  for (const auto& [name, method] : methods_) known.push_back(name);
  call.fail(Failure(proto::kind::kInvalid, "unknown method '{}'{}", request.method,
                    proto::suggestion(request.method, known)),
            proto::ErrorCode::unknown_method);
}

void Methods::submit(const Asked& asked) {
  const Identity& identity = *asked.identity;
  Json job = job_within_roots(asked.params["job"], identity);
  submissions_->submit({.owner = identity.id,
                        .owner_name = identity.name,
                        .viewer = viewer_of(identity),
                        .key = optional_text(asked.params, "key"),
                        .checked_job = std::move(job)},
                       asked.call);
}

void Methods::plan(const Asked& asked) {
  const Identity& identity = *asked.identity;
  auto on_planned = [call = asked.call](const Answer& planned) {
    planned.failure ? call.fail(*planned.failure) : call.succeed(planned.result.at("plan"));
  };
  pool_->plan(job_within_roots(asked.params["job"], identity), std::move(on_planned), identity.id);
}

void Methods::status(const Asked& asked) {
  if (const LiveJob* job = live_job(asked)) asked.call.succeed_with_text(job->report_text());
}

void Methods::wait(const Asked& asked) {
  if (const LiveJob* job = live_job(asked)) waiters_->add(job->ticket.id, asked.call, false);
}

void Methods::watch(const Asked& asked) {
  const LiveJob* const job = live_job(asked);
  if (!job) return;
  waiters_->add(job->ticket.id, asked.call, true);
  asked.call.tell_progress(job->current_report());
}

void Methods::cancel(const Asked& asked) {
  LiveJob* const job = live_job(asked);
  if (!job) return;
  waiters_->add(job->ticket.id, asked.call, false);
  queue_->cancel(*job, Failure(proto::kind::kCancelled, "a client cancelled the job"));
}

void Methods::list(const Asked& asked) {
  store::Listing listing{.viewer = viewer_of(*asked.identity),
                         .state = optional_text(asked.params, "state"),
                         .after = optional_text(asked.params, "after"),
                         .limit = asked.params.value("limit", kListedByDefault)};
  queue_->freshen(listing);
  Store::Reply reply = answering(asked.call, listing.after.value_or(""));
  store_->scan(
      [listing = std::move(listing)](store::Tables& tables) { return tables.list(listing); },
      std::move(reply));
}

void Methods::timeline(const Asked& asked) {
  const std::string id = asked.params["id"];
  const auto draw = [](const status::JobView& job) {
    return proto::to_text({{"svg", status::draw_timeline(job.report, job.timeline).text()}});
  };
  views_.show_job(viewer_of(*asked.identity), id, draw, answering(asked.call, id));
}

template <auto Asks>
void Methods::spread(const Asked& asked) {
  const Identity& identity = *asked.identity;
  jobs::SpreadOrder order =
      spread_order(Asks, asked.params, job_within_roots(asked.params["job"], identity), identity);
  order.is_abandoned = [call = asked.call] { return call.is_abandoned(); };
  spread_calls_->add(std::move(order), [call = asked.call](Answer answer) {
    answer.failure ? call.fail(*answer.failure) : call.succeed(std::move(answer.result));
  });
}

LiveJob* Methods::live_job(const Asked& asked) {
  const std::string id = asked.params["id"];
  const store::Viewer viewer = viewer_of(*asked.identity);
  LiveJob* const job = queue_->find(id, viewer);
  if (!job) {
    store_->look_up([id, viewer](store::Tables& tables) { return tables.report(id, viewer); },
                    answering(asked.call, id));
  }
  return job;
}

}  // namespace headrace::server
