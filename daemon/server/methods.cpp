#include "daemon/server/methods.hpp"

#include <utility>
#include <vector>

#include "proto/job.hpp"
#include "proto/text.hpp"

namespace headrace::server {
namespace {

namespace rules = proto::rules;
using jobs::JobRun;
using proto::Answer;
using proto::Failure;
using proto::Json;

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

}  // namespace

Methods::Methods(jobs::Worker& worker, jobs::JobQueue& queue) : planner_(worker), queue_(&queue) {
  // The job is checked apart, so that the place of a fault is the same as in a file.
  const rules::Key job{"job", rules::anything, rules::kRequired};
  const rules::Key id{"id", rules::text, rules::kRequired};
  const rules::Keys page{
      {"state", rules::one_of({proto::kStateNames.begin(), proto::kStateNames.end()})},
      {"limit", rules::integer(1)},
      {"after", rules::text}};
  methods_ = {{"submit", {&Methods::submit, {job, {"key", submission_key}}}},
              {"plan", {&Methods::plan, {job}}},
              {"status", {&Methods::status, {id}}},
              {"wait", {&Methods::wait, {id}}},
              {"watch", {&Methods::watch, {id}}},
              {"cancel", {&Methods::cancel, {id}}},
              {"list", {&Methods::list, page}}};
}

void Methods::dispatch(const proto::Request& request, const Call& call) {
  if (const auto found = methods_.find(request.method); found != methods_.end()) {
    const Method& method = found->second;
    (this->*method.handler)(rules::check(rules::record(method.params), request.params), call);
    return;
  }
  std::vector<std::string> known;
  known.reserve(methods_.size());
  for (const auto& [name, method] : methods_) known.push_back(name);
  call.fail(Failure(proto::kind::kInvalid, "unknown method '{}'{}", request.method,
                    proto::suggestion(request.method, known)),
            proto::ErrorCode::unknown_method);
}

void Methods::submit(const Json& params, const Call& call) {
  const std::optional<std::string> key = optional_text(params, "key");
  const auto answer_if_known = [this, key, call] {
    const JobRun* const known = queue_->find_by_key(key);
    if (known) call.succeed({{"id", known->id()}});
    return known != nullptr;
  };
  if (answer_if_known()) return;

  const Json job = proto::checked_job(params["job"]);
  planner_.plan(job, [this, job, key, call, answer_if_known](const Answer& planned) {
    if (answer_if_known()) return;  // a retry overtook this call while it was being checked
    try {
      if (planned.failure) throw Failure(*planned.failure);
      JobRun& run = queue_->add(job, planned.result.at("targets"), key);
      run.expect(planned.result.at("plan"));
      call.succeed({{"id", run.id()}});
    } catch (const Failure& failure) {
      call.fail(failure);
    }
  });
}

void Methods::plan(const Json& params, const Call& call) {
  planner_.plan(proto::checked_job(params["job"]), [call](const Answer& planned) {
    planned.failure ? call.fail(*planned.failure) : call.succeed(planned.result.at("plan"));
  });
}

void Methods::status(const Json& params, const Call& call) {
  call.succeed(queue_->at(params["id"]).report());
}

void Methods::wait(const Json& params, const Call& call) {
  queue_->at(params["id"]).observe([call](const JobRun& run) {
    if (run.has_ended()) call.succeed(run.report());
  });
}

void Methods::watch(const Json& params, const Call& call) {
  queue_->at(params["id"]).observe([call](const JobRun& run) {
    run.has_ended() ? call.succeed(run.report()) : call.tell_progress(run.report());
  });
}

void Methods::cancel(const Json& params, const Call& call) {
  queue_->at(params["id"]).cancel("a client cancelled the job");
  wait(params, call);
}

void Methods::list(const Json& params, const Call& call) {
  const std::size_t limit = params.value("limit", kListedByDefault);
  call.succeed({{"jobs", queue_->list(optional_text(params, "state"),
                                      optional_text(params, "after"), limit)}});
}

}  // namespace headrace::server
