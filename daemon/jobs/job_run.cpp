#include "daemon/jobs/job_run.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "daemon/jobs/random.hpp"

namespace headrace::jobs {

using proto::Answer;
using proto::Failure;
using proto::Json;
using proto::State;

JobRun::JobRun(Worker& worker, Json checked_job, std::optional<std::string> trace)
    : worker_(&worker),
      id_(random_hex(8)),
      job_(std::move(checked_job)),
      trace_(std::move(trace)),
      report_(proto::new_report(id_)) {}

void JobRun::observe(Observer observer) {
  observer(*this);
  if (!has_ended()) observers_.push_back(std::move(observer));
}

void JobRun::expect(const Json& plan) {
  const auto is_endless = [](const Json& pass) { return pass.at("tiles").get<std::int64_t>() < 0; };
  report_["progress"] = std::ranges::any_of(plan.at("passes"), is_endless) ? Json() : Json(0.0);
}

void JobRun::start() {
  Json params{{"job", job_}};
  if (trace_) params["trace"] = *trace_;
  call("prepare", std::move(params), [this](const Json& plan) {
    adopt_plan(plan);
    run_pass(0);
  });
  enter(State::running);
}

void JobRun::cancel(const std::string& reason) {
  if (has_ended() || cancellation_) return;
  cancellation_ = Failure(proto::kind::kCancelled, "{}", reason);
  if (state_ == State::queued) {
    failure_ = cancellation_;
    enter(State::cancelled);
  } else {
    worker_->call("cancel", {{"work", id_}}, [](const Answer&) {});
  }
}

void JobRun::record_usage(const Json& usage) {
  if (state_ != State::running) return;
  proto::record_usage(report_, usage);
  if (!failure_) report_["seconds"] = seconds_in_state();
  if (planned_tiles_ > 0) {
    const double tiles = usage.at("tiles");
    report_["progress"] = std::min(tiles / static_cast<double>(planned_tiles_), 1.0);
  }
  notify();
}

/// One step of the job. A cancel that came before the worker knew of the work takes effect here.
void JobRun::call(const char* method, Json params, std::function<void(const Json&)> next) {
  if (cancellation_) {
    abandon(*cancellation_);
    return;
  }
  params["work"] = id_;
  worker_->call(method, std::move(params), [this, next = std::move(next)](const Answer& answer) {
    answer.failure ? abandon(cancellation_.value_or(*answer.failure)) : next(answer.result);
  });
}

void JobRun::adopt_plan(const Json& plan) {
  for (const Json& pass : plan.at("passes")) {
    segments_.push_back(pass.at("segments"));
    planned_tiles_ += pass.at("tiles").get<std::int64_t>();
  }
  for (const auto& output : job_["outputs"].items()) {
    report_["outputs"][output.key()] = plan.at("arrays").at(output.key());
  }
  report_["device"] = plan.at("device");
  report_["passes"] = segments_.size();
  report_["warnings"] = plan.at("warnings");
  expect(plan);
  uses_pipes_ = plan.value("uses_pipes", false);
  if (uses_pipes_) notify();
}

void JobRun::run_pass(std::size_t pass) {
  std::vector<std::size_t> all(segments_.at(pass));
  std::iota(all.begin(), all.end(), 0);
  call("run", {{"pass", pass}, {"segments", all}},
       [this, pass](const Json&) { finish_pass(pass); });
}

void JobRun::finish_pass(std::size_t pass) {
  call("finish", {{"pass", pass}}, [this, pass](const Json& finished) {
    if (pass + 1 < segments_.size()) {
      run_pass(pass + 1);
      return;
    }
    report_["values"] = finished.at("values");
    report_["seconds"] = finished.at("seconds");
    for (const Json& warning : finished.at("warnings")) report_["warnings"].push_back(warning);
    const Json shapes = finished.value("shapes", Json::object());
    for (const auto& [name, shape] : shapes.items()) report_["outputs"][name]["shape"] = shape;
    if (planned_tiles_ >= 0) report_["progress"] = 1.0;
    enter(State::succeeded);
  });
}

void JobRun::abandon(const Failure& cause) {
  failure_ = cause;
  report_["seconds"] = seconds_in_state();
  worker_->call("discard", {{"work", id_}, {"job", job_}}, [this](const Answer& answer) {
    if (answer.failure) {
      report_["warnings"].push_back("temporary files may be left: " + answer.failure->message);
    }
    enter(failure_->kind == proto::kind::kCancelled ? State::cancelled : State::failed);
  });
}

void JobRun::enter(State state) {
  if (state_ == State::queued) queued_seconds_ = seconds_in_state();
  state_ = state;
  entered_state_ = Clock::now();
  report_["state"] = proto::name_of(state);
  if (failure_) report_["error"] = failure_->to_json();
  if (has_ended()) job_ = nullptr;  // the history keeps only reports
  notify();
}

void JobRun::notify() {
  for (const Observer& observer : observers_) observer(*this);
  if (has_ended()) observers_.clear();
}

double JobRun::seconds_in_state() const {
  return std::chrono::duration<double>(Clock::now() - entered_state_).count();
}

}  // namespace headrace::jobs
