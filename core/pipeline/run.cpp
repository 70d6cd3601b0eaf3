#include "core/pipeline/run.hpp"

#include <algorithm>

#include "core/plan/estimate.hpp"

namespace headrace {
namespace {

constexpr std::size_t kMostTracedSpans = 2'000'000;

}  // namespace

Run::Run(const BoundSweep& bound, Journey& journey, Account& account, Admission admission,
         Route& route, const Line& line, Resources& resources, Dispatch dispatch)
    : bound_(&bound),
      account_(&account),
      admission_(std::move(admission)),
      route_(&route),
      line_(&line),
      resources_(&resources),
      dispatch_(std::move(dispatch)),
      fault_(std::construct_at(reinterpret_cast<const char**>(admission_.fault.get()))),
      journey_(&journey),
      shelf_(std::move(journey.shelf)),
      loads_(kLoads, resources.uploads, route, bound.sweep->buffers, admission_.decoding),
      stores_(kStores, resources.downloads, route, bound.sweep->buffers, admission_.encoding),
      own_lanes_(bound.sweep->streams),
      used_lanes_(bound.sweep->streams),
      computed_(bound.sweep->streams, 0),
      share_(resources.shares, account.priority, is_small(*bound.sweep)) {
  for (Lane*& lane : own_lanes_) lane = &resources.next_compute();
  expected_seconds_.fill(kStepSeconds);
  expected_seconds_[kCompute] +=
      bound.sweep->estimate.computing_seconds / static_cast<double>(bound.sweep->steps());
  journey.schedule.move_to(route.is_mapped() ? route.tiles() : admission_.tiles.get());
  for (Transfer& load : journey.schedule.move_states(kLoads)) loads_.push(std::move(load), *shelf_);
  look_ahead();
}

Completion Run::track(Stage stage, Index bytes, std::function<void()> then) {
  const double expected = expected_seconds_[stage];
  share_.issue(stage, expected);
  peak_host_bytes_ =
      std::max(peak_host_bytes_, loads_.held_bytes() + stores_.held_bytes() + route_->held_bytes());
  const double time = now();
  Operation operation{
      stage, bytes, expected, meter_.issue(time), resources_->meter.issue(time), std::move(then)};
  // It holds its own copy of dispatch_: the run may be gone before that returns.
  return [this, dispatch = dispatch_, operation = std::move(operation)](Outcome outcome) mutable {
    dispatch([this, operation = std::move(operation), outcome = std::move(outcome)]() mutable {
      complete(operation, std::move(outcome));
    });
  };
}

void Run::complete(const Operation& operation, Outcome outcome) {
  const Stage stage = operation.stage;
  // A kernel's span includes those that shared the device with it, so the estimate stands.
  if (stage != kCompute) expected_seconds_[stage] = outcome.end - outcome.start;
  share_.complete(stage, expected_seconds_[stage] - operation.expected_seconds);
  if (outcome.turns.empty()) {
    outcome.turns = {{stage, outcome.start, outcome.end, outcome.failure ? 0 : operation.bytes}};
  }
  auto& trace = account_->trace;
  for (const TimedSpan& span : outcome.turns) {
    meter_.add(span);
    resources_->meter.add(span);
    if (trace && trace->size() < kMostTracedSpans) trace->push_back(span);
  }
  meter_.complete(operation.own);
  resources_->meter.complete(operation.shared);
  outcome.failure ? fail(std::move(outcome.failure)) : operation.then();
  announce_segments();
}

void Run::look_ahead() {
  const auto push = [this](Flow& flow, Transfer transfer) {
    Array& array = *bound_->arrays.at(transfer.stored);
    flow.push(std::move(transfer), array);
  };
  Schedule& schedule = journey_->schedule;
  while (!schedule.done() && !journey_->shelf &&
         std::ssize(computes_) <= 2 * bound_->sweep->buffers) {
    ScheduledStep step = schedule.next();
    for (Transfer& load : step.loads) push(loads_, std::move(load));
    for (Transfer& store : step.stores) push(stores_, std::move(store));
    computes_.push_back(std::move(step.compute));
    if (step.end && bound_->on_written) ends_.push_back(std::move(*step.end));
    if (!schedule.done() && journey_->may_pause) pause_if_outstaying();
  }
}

void Run::pause_if_outstaying() {
  if (!line_->outstays(account_->priority, admitted_at_, now())) return;
  Schedule& schedule = journey_->schedule;
  if (schedule.live_bytes() > Shelf::kMostBytes) return;
  journey_->shelf = std::make_unique<Shelf>(schedule.live_bytes());
  for (Transfer& store : schedule.move_states(kStores)) {
    stores_.push(std::move(store), *journey_->shelf);
  }
}

void Run::announce_segments() {
  while (!failure_ && !ends_.empty() && is_ready(&ends_.front().turn) &&
         ends_.front().turn.after[kStores] <= stores_.handled()) {
    bound_->on_written(ends_.front().segment);
    ends_.pop_front();
  }
}

bool Run::is_ready(const Turn* turn) const {
  return turn != nullptr && turn->after[kLoads] <= loads_.completed() &&
         turn->after[kStores] <= stores_.completed() &&
         std::equal(computed_.begin(), computed_.end(), turn->after.begin() + kFirstCompute,
                    std::greater_equal{});
}

void Run::fail(std::exception_ptr failure) {
  if (!failure_) failure_ = std::move(failure);
}

bool Run::ended() const {
  return sum(share_.in_flight()) == 0 &&
         (failure_ || (computes_.empty() && loads_.empty() && stores_.empty()));
}

}  // namespace headrace
