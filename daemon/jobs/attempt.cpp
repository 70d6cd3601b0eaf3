#include "daemon/jobs/attempt.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace headrace::jobs {
namespace {

using proto::Answer;
using proto::Failure;
using proto::Json;
using Clock = std::chrono::steady_clock;
using Kind = Outcome::Kind;
using Role = Tenancy::Role;
using namespace std::chrono_literals;

constexpr int kFewestTilesToSplit = 32;  // for less, joining costs more than it saves
constexpr std::chrono::milliseconds kTimeToStop = 10s;

}  // namespace

Attempt::Attempt(WorkerPool& pool, Order order, Json& report, Events events)
    : pool_(&pool),
      order_(std::move(order)),
      events_(std::move(events)),
      tally_(report, order_.timeline) {
  const bool is_suspect = order_.probation > 0s;
  Workplace* const place = is_suspect ? pool.place_for_suspect() : pool.place_for_job();
  if (!place) throw Failure(proto::kind::kInternal, "no worker has room for the job");
  pool.leads_[order_.work] = place;
  lead_ = &take_on(*place, is_suspect ? Role::suspect : Role::job);
  if (is_suspect) {
    lead_->tenancy.on_probation = true;
    probation_ = pool.loop_->after(order_.probation, [this] {
      if (lead_) lead_->tenancy.on_probation = false;
      pool_->events_.on_room();
    });
  }

  Json params{{"job", order_.job}};
  if (order_.trace) params["trace"] = *order_.trace;
  call(*lead_, Step::prepare, std::move(params), [this](const Answer& answer) {
    if (!answer.failure) {
      adopt_plan(answer.result);
      return;
    }
    dismiss(*lead_);
    fail(*answer.failure);
  });
}

void Attempt::stop() { wind_up({.kind = Kind::stopped}); }

void Attempt::cancel() {
  checkpoints_ = false;
  stop();
}

Attempt::Hand& Attempt::take_on(Workplace& place, Role role) {
  const auto on_usage = [this, &place](const Json& usage) {
    if (!was_prepared()) return;
    tally_.record_usage(place, usage);
    recruit();
    events_.on_progress();
  };
  return hands_.emplace_back(
      place, order_.work, role,
      Tenancy::Events{on_usage, std::bind_front(&Attempt::on_lost, this, std::ref(place))});
}

/// After `reply`, the attempt does whatever is due next.
void Attempt::call(Hand& hand, Step step, Json params, io::Reply reply) {
  constexpr std::array kMethods{"", "prepare", "run", "finish", "finish", "release"};
  hand.step = step;
  if (step == Step::prepare) hand.deadline = hand.tenancy.place().worker().deadline_for_opening();
  hand.tenancy.call(kMethods.at(static_cast<std::size_t>(step)), std::move(params),
                    [this, &hand, reply = std::move(reply)](Answer answer) {
                      hand.step = Step::none;
                      hand.deadline.reset();
                      reply(std::move(answer));
                      advance();
                    });
}

void Attempt::dismiss(Hand& hand) {
  tally_.close_stay(hand.tenancy.place());
  if (&hand == lead_) lead_ = nullptr;
  hands_.remove_if([&](const Hand& other) { return &other == &hand; });
}

void Attempt::adopt_plan(const Json& plan) {
  for (const Json& pass : plan.at("passes")) {
    passes_.push_back(
        {pass.at("segments"), pass.at("divisible") && pass.at("tiles") >= kFewestTilesToSplit});
  }
  tally_.adopt_plan(plan, order_.job);
  const Json& resume = plan.at("resume");
  begin_pass(resume.at("pass"), resume.at("segments"));
  uses_pipes_ = plan.at("uses_pipes");
  lead_->tenancy.uses_pipes = uses_pipes_;
  if (uses_pipes_) pool_->events_.on_room();
  events_.on_progress();
}

void Attempt::begin_pass(std::size_t pass, const std::vector<std::size_t>& finished) {
  pass_ = pass;
  dealer_ = Dealer(passes_.at(pass).segments, finished);
  lead_->segments_a_second.reset();
  splits_ = pool_->size() > 1 && passes_[pass].is_worth_splitting;
}

void Attempt::advance() {
  if (outcome_ && hands_.empty()) {
    if (outcome_->kind != Kind::succeeded) tally_.record_time();
    probation_.reset();
    Outcome outcome = *outcome_;
    outcome.is_resumable = may_have_checkpoint_ || !was_prepared();
    std::exchange(events_.on_end, {})(outcome);
    return;
  }
  recruit();
  for (Hand& hand : hands_) {
    if (hand.step != Step::none) continue;
    const Workplace& place = hand.tenancy.place();
    const bool is_wanted_elsewhere = place.places_taken() > 0;
    if (outcome_ || (&hand != lead_ && (dealer_.left() == 0 || is_wanted_elsewhere))) {
      release(hand);
    } else if (dealer_.left() > 0) {
      run(hand);
    } else if (hands_.size() == 1) {
      finish_pass();
    }
  }
}

void Attempt::recruit() {
  if (!splits_ || outcome_ || lead_->tenancy.on_probation) return;
  if (dealer_.left() <= hands_.size()) return;
  for (Workplace* place : pool_->helpers_for(lead_->tenancy.place())) {
    if (unable_to_help_.contains(place)) continue;
    Hand& hand = take_on(*place, Role::helper);
    call(hand, Step::prepare, {{"job", order_.job}, {"join", true}},
         [this, &hand, place](const Answer& answer) {
           if (!answer.failure) return;
           dismiss(hand);
           unable_to_help_.insert(place);
           if (outcome_) return;
           tally_.warn(fmt::format("the worker on {} could not help: {}",
                                   place->worker().device().value("name", ""),
                                   answer.failure->message));
         });
  }
}

void Attempt::run(Hand& hand) {
  const std::vector<std::size_t> batch =
      splits_ ? dealer_.deal_batch(hands_.size(), hand.segments_a_second) : dealer_.deal_all();
  call(hand, Step::run, {{"pass", pass_}, {"segments", batch}},
       [this, &hand, count = batch.size(), began = Clock::now()](const Answer& answer) {
         const std::chrono::duration<double> elapsed = Clock::now() - began;
         hand.segments_a_second = static_cast<double>(count) / elapsed.count();
         if (answer.failure) fail(*answer.failure);
       });
}

void Attempt::finish_pass() {
  const bool is_last = pass_ + 1 == passes_.size();
  call(*lead_, is_last ? Step::publish : Step::finish, {{"pass", pass_}},
       [this, is_last](const Answer& answer) {
         if (answer.failure) {
           fail(*answer.failure);
         } else if (is_last) {
           tally_.conclude(answer.result);
           lead_->tenancy.place().note_success();
           dismiss(*lead_);
           outcome_ = Outcome{.kind = Kind::succeeded};
         } else {
           begin_pass(pass_ + 1, {});
         }
       });
}

void Attempt::release(Hand& hand) {
  call(hand, Step::release, {{"checkpoint", checkpoints_}}, [this, &hand](const Answer& answer) {
    dismiss(hand);
    // Each worker knows only of the checkpoints that it found or wrote.
    if (answer.failure || answer.result.at("resumable")) may_have_checkpoint_ = true;
    if (!answer.failure) return;
    if (outcome_) tally_.warn("the last checkpoint failed: " + answer.failure->message);
    fail(*answer.failure);
  });
}

void Attempt::on_lost(Workplace& place, const Failure& cause, bool was_alone) {
  Hand& hand = *std::ranges::find(hands_, &place, [](const Hand& h) { return &h.tenancy.place(); });
  // The outputs may be there, which only another attempt can tell.
  if (hand.step == Step::publish) outcome_.reset();
  // A helper's loss proves nothing: if the job is at fault, it will lose its lead too.
  const bool is_to_blame = was_alone && &hand == lead_;
  may_have_checkpoint_ = true;
  dismiss(hand);
  if (outcome_ && outcome_->kind == Kind::lost && is_to_blame) outcome_->was_alone = true;
  wind_up({.kind = Kind::lost, .cause = cause, .was_alone = is_to_blame});
  advance();
}

void Attempt::fail(const Failure& cause) {
  if (!outcome_) checkpoints_ = false;
  wind_up({.kind = Kind::failed, .cause = cause});
}

/// The first reason to end is the one that counts.
void Attempt::wind_up(Outcome outcome) {
  if (outcome_) return;
  outcome_ = std::move(outcome);
  for (Hand& hand : hands_) {
    if (hand.step == Step::none || hand.step == Step::release) continue;
    hand.tenancy.call("cancel", Json::object(), [](const Answer&) {});
    // Nothing cuts short a compiler, or a disk that is being synchronised.
    const bool may_be_slow = hand.step != Step::run;
    const auto& timeout = pool_->limits_.worker_timeout;
    if (may_be_slow && !timeout) continue;
    const auto [shorter, longer] = std::minmax({timeout.value_or(kTimeToStop), kTimeToStop});
    hand.deadline = hand.tenancy.place().worker().deadline(may_be_slow ? longer : shorter,
                                                           "did not stop when asked");
  }
}

}  // namespace headrace::jobs
