#include "daemon/jobs/errands.hpp"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

namespace headrace::jobs {
namespace {

using proto::Answer;
using proto::Failure;
using proto::Json;
using namespace std::chrono_literals;

constexpr int kMostTries = 3;
constexpr auto kTimeOfDistrust = 10min;

bool lost_its_worker(const Answer& answer) {
  return answer.failure && answer.failure->kind == proto::kind::kDevice;
}

}  // namespace

Errands::Errands(io::EventLoop& loop, std::list<Workplace>& places, const PoolLimits& limits)
    : places_(&places),
      limits_(&limits),
      examiner_limits_{.idle_timeout = 0s},
      examiner_(loop, {}, examiner_limits_, SupervisedWorker::Replacement::when_called, {}) {}

void Errands::check(const char* method, Json params, io::Reply reply, std::string client) {
  if (checks_.waiting.size() + examinations_.waiting.size() >= kMostWaiting) {
    throw Failure(proto::kind::kUnavailable,
                  "the limit of {} jobs waiting to be checked is reached", kMostWaiting);
  }
  checks_.waiting.push_back(
      {method, std::move(params), std::move(reply), nullptr, std::move(client)});
  advance(checks_);
}

void Errands::discard(Json params, Workplace* holder, io::Reply reply) {
  discards_.waiting.push_back({"discard", std::move(params), std::move(reply), holder});
  advance(discards_);
}

void Errands::begin() {
  advance(checks_);
  advance(discards_);
}

void Errands::advance(Line& line) {
  if (places_->empty()) return;
  while (!line.waiting.empty() && line.open < line.most_open) {
    Errand next = std::move(line.waiting.front());
    line.waiting.pop_front();
    if (&line == &checks_ && is_distrusted(next.client)) {
      examinations_.waiting.push_back(std::move(next));
      advance(examinations_);
    } else {
      send(line, std::move(next));
    }
  }
}

void Errands::send(Line& line, Errand errand) {
  Workplace& place =
      errand.holder && errand.holder->worker().is_healthy() ? *errand.holder : best_place();
  SupervisedWorker& worker = &line == &examinations_ ? examiner_ : place.worker();
  if (&worker == &examiner_ && !examiner_.has_process()) {
    WorkerSetup setup = place.worker().setup();
    setup.settings["plan_only"] = true;
    examiner_.set_up(std::move(setup));
  }
  examiner_limits_.worker_timeout = limits_->worker_timeout;
  io::Subscription deadline;
  if (&line != &discards_) deadline = worker.deadline_for_opening();
  const std::size_t company = &line == &checks_ ? 1 : 0;
  place.open_checks += company;
  ++line.open;
  ++errand.tries;
  // Shared, because a reply must be copyable and a job may be large.
  const auto sent = std::make_shared<Errand>(std::move(errand));
  worker.call(sent->method, sent->params,
              [this, &line, &place, company, sent, deadline](Answer answer) {
                place.open_checks -= company;
                --line.open;
                if (&line == &examinations_ && lost_its_worker(answer)) {
                  distrusted_until_[sent->client] = Clock::now() + kTimeOfDistrust;
                }
                Line* const next = sent->tries < kMostTries ? line_after(line, answer) : nullptr;
                if (next) {
                  next->waiting.push_front(std::move(*sent));
                  advance(*next);
                }
                advance(line);
                if (!next) sent->reply(std::move(answer));
              });
}

Errands::Line* Errands::line_after(Line& line, const Answer& answer) {
  if (!answer.failure) return nullptr;
  const bool was_lost = lost_its_worker(answer);
  const bool has_other_worker =
      answer.failure->kind == proto::kind::kUnavailable && best_place().worker().is_healthy();
  if (!was_lost && !has_other_worker) return nullptr;
  if (&line == &discards_) return &line;
  return was_lost ? &examinations_ : &checks_;
}

bool Errands::is_distrusted(const std::string& client) const {
  const auto found = distrusted_until_.find(client);
  return found != distrusted_until_.end() && Clock::now() < found->second;
}

Workplace& Errands::best_place() {
  return *std::ranges::min_element(*places_, {}, [](const Workplace& place) {
    const SupervisedWorker& worker = place.worker();
    return std::tuple(!worker.is_healthy(), worker.device().is_null(), !worker.is_up(),
                      place.is_reserved(), place.open_checks);
  });
}

}  // namespace headrace::jobs
