#include "daemon/jobs/spread_call.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "daemon/jobs/random.hpp"
#include "proto/report.hpp"

namespace headrace::jobs {
namespace {

namespace kind = proto::kind;
using proto::Answer;
using proto::Failure;
using proto::Json;
using Verb = SpreadOrder::Verb;

/// Of the segments that an order is about, those that no node has run. Throws Failure if the order
/// is out of turn. The plan cannot move on meanwhile, as the worker holds the work.
std::vector<std::size_t> segments_left(const SpreadOrder& order, const Json& plan) {
  const Json& passes = plan.at("passes");
  if (order.pass >= passes.size())
    throw Failure(kind::kInvalid, "the plan has no pass {}", order.pass);
  const std::size_t count = passes[order.pass].at("segments");
  std::vector<std::size_t> left = order.segments;
  if (order.verb == Verb::finish) {
    left.resize(count);
    std::iota(left.begin(), left.end(), 0);
  }
  if (!left.empty() && left.back() >= count)
    throw Failure(kind::kInvalid, "pass {} has no segment {}", order.pass, left.back());

  const std::size_t present = plan.at("resume").at("pass");
  if (order.pass > present) throw Failure(kind::kInvalid, "pass {} is not finished", present);
  const std::set<std::size_t> done = plan.at("resume").at("segments");
  std::erase_if(left, [&](std::size_t one) { return order.pass < present || done.contains(one); });
  if (order.verb == Verb::finish && !left.empty()) {
    throw Failure(kind::kInvalid, "pass {} lacks {} of its segments, of which the first is {}",
                  order.pass, left.size(), left.front());
  }
  return left;
}

}  // namespace

SpreadCall::SpreadCall(Workplace& place, const SpreadOrder& order, Events events)
    : order_(&order),
      events_(std::move(events)),
      report_(proto::new_report(order.name)),
      // An id of its own lets a worker have several calls about one work.
      tenancy_(place, random_hex(8), Tenancy::Role::job,
               {.on_usage =
                    [this](const Json& usage) {
                      if (is_counting_) tally_.record_usage(tenancy_.place(), usage);
                    },
                .on_lost = [this](const Failure& cause, bool) { end({nullptr, cause}); }}) {
  report_["state"] = proto::name_of(proto::State::succeeded);
  report_["owner"] = order.owner_name;
  take_up(order.verb == Verb::run);
}

void SpreadCall::interrupt(const Failure& reason,
                           std::optional<std::chrono::milliseconds> patience) {
  tenancy_.call("cancel", Json::object(), [](const Answer&) {});
  if (interruption_) return;
  interruption_ = reason;
  if (patience)
    deadline_ = tenancy_.place().worker().deadline(*patience, "did not stop when asked");
}

void SpreadCall::take_up(bool joins) {
  tenancy_.call("prepare", {{"job", order_->job}, {"join", joins}}, [this, joins](Answer answer) {
    if (answer.failure) {
      end(std::move(answer));
      return;
    }
    const bool is_new = order_->verb == Verb::prepare && answer.result["resume"].at("tiles") == 0;
    try {
      proceed(std::move(answer.result), joins);
    } catch (const Failure& failure) {
      if (!is_new) {
        release({nullptr, failure});
        return;
      }
      tenancy_.call("discard", {{"job", order_->job}},
                    [this, failure](const Answer&) { end({nullptr, failure}); });
    }
  });
}

void SpreadCall::proceed(Json plan, bool has_joined) {
  events_.on_targets(plan.at("targets"));
  if (order_->verb == Verb::prepare) {
    for (const char* internal : {"targets", "uses_pipes"}) plan.erase(internal);
    release({std::move(plan), std::nullopt});
    return;
  }
  if (interruption_) throw Failure(*interruption_);
  const bool has_segments_left = !segments_left(*order_, plan).empty();
  if (has_joined && has_segments_left && !plan["passes"][order_->pass].at("divisible")) {
    take_up(false);
    return;
  }
  plan.erase("prediction");  // which is of the whole job, and no measure for one call
  take_step(plan, has_segments_left || order_->verb == Verb::finish);
}

void SpreadCall::take_step(const Json& plan, bool is_needed) {
  tally_.adopt_plan(plan, order_->job);
  is_counting_ = true;
  const bool finishes = order_->verb == Verb::finish;
  const bool publishes = finishes && order_->pass + 1 == plan.at("passes").size();
  const auto on_done = [this, publishes](Answer answer) {
    if (publishes && !answer.failure) tally_.conclude(answer.result);
    release({nullptr, std::move(answer.failure)});
  };
  if (!is_needed) {
    on_done({});
    return;
  }
  tenancy_.call(finishes ? "finish" : "run",
                {{"pass", order_->pass}, {"segments", order_->segments}}, on_done);
}

/// Its checkpoint is what syncs the files, so the call is not done before.
void SpreadCall::release(Answer answer) {
  tenancy_.call("release", Json::object(),
                [this, answer = std::move(answer)](const Answer& released) {
                  if (answer.failure || released.failure) {
                    end(answer.failure ? answer : released);
                    return;
                  }
                  tenancy_.place().note_success();
                  tally_.record_time();
                  end({is_counting_ ? report_ : answer.result, std::nullopt});
                });
}

void SpreadCall::end(Answer answer) {
  if (answer.failure && interruption_) answer.failure = interruption_;
  std::exchange(events_.on_end, {})(std::move(answer));
}

}  // namespace headrace::jobs
