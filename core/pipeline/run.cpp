#include "core/pipeline/run.hpp"

#include <algorithm>
#include <atomic>

#include "core/base/error.hpp"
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

bool Run::issue(Stage stage) {
  static constexpr PerStage<bool (Run::*)()> kStarts{
      &Run::start_read, &Run::start_h2d, &Run::start_compute, &Run::start_d2h, &Run::start_write};
  const bool takes_turns = bound_->sweep->buffers == 1;
  if (failure_ || (takes_turns && sum(share_.in_flight()) > share_.in_flight()[stage]))
    return false;
  return (this->*kStarts[stage])();
}

// Nothing waits in a pool's own queue, where neither a priority nor a cancel could reach it.
bool Run::has_thread(Stage stage) const {
  const Staging& staging = resources_->staging;
  return share_.in_flight()[stage] < route_->staging().threads &&
         resources_->shares.in_flight[stage] <
             staging.threads + (share_.is_small() ? staging.spare_threads() : 0);
}

Index Run::free_buffers(const Arena& buffers) const {
  const Staging& staging = resources_->staging;
  return staging.buffers - (buffers.used() / staging.buffer_bytes) -
         (share_.is_small() ? 0 : staging.spare_buffers());
}

Lane& Run::lane_for(Stage stage, Lane& ordinary) const {
  return resources_->lane_for(share_.urgency(stage, expected_seconds_[stage]), ordinary);
}

void Run::start(Stage stage, Index bytes, std::function<void()> work, std::function<void()> then) {
  submit(stage == kRead ? resources_->readers : resources_->writers, kStageNames[stage],
         std::move(work), track(stage, bytes, std::move(then)));
}

bool Run::start_crate(Stage stage, Flow& flow, std::optional<Flow::BlockHandle> crate) {
  if (!crate) return false;
  const auto open = *crate;
  start(
      stage, 0, [open] { open->is_ready ? open->block->empty_crate() : open->block->fill_crate(); },
      [&flow, open] { flow.crate_done(open); });
  return true;
}

bool Run::start_read() {
  if (!has_thread(kRead)) return false;
  if (start_crate(kRead, loads_, loads_.take_window())) return true;
  // A piece may be read before its tile has a slot, which evens out the stages. It then holds its
  // buffer for as long as this job's kernels take, so one for each thread is left to other jobs.
  const Index free = free_buffers(resources_->uploads);
  const bool may_be_early = bound_->sweep->buffers > 1 && free > resources_->staging.threads &&
                            !route_->reads_into_tiles();
  const Turn* turn = loads_.next_turn();
  const bool may_start = turn != nullptr && free > 0 && (may_be_early || is_ready(turn));
  const auto taken = may_start ? loads_.take() : std::nullopt;
  if (!taken) return start_crate(kRead, loads_, loads_.take_crate());
  const auto parcel = *taken;
  start(
      kRead, parcel->piece.bytes(),
      [parcel] {
        parcel->arrival = parcel->block->block->read(parcel->piece, parcel->buffer.get());
      },
      [this, parcel] {
        loads_.handled(*parcel);
        parcel->arrival.source != nullptr ? loads_.halfway.push_back(parcel) : arrive(parcel);
      });
  return true;
}

bool Run::start_h2d() {
  const auto filled = std::ranges::find_if(
      loads_.halfway, [this](auto waiting) { return is_ready(waiting->turn); });
  if (filled == loads_.halfway.end()) return false;
  const auto parcel = *filled;
  loads_.halfway.erase(filled);
  lane_for(kH2D, resources_->h2d())
      .submit(
          kStageNames[kH2D],
          [parcel](Stream& stream) { parcel->piece.upload(stream, parcel->arrival.source); },
          track(kH2D, parcel->piece.bytes(), [this, parcel] { arrive(parcel); }));
  return true;
}

void Run::arrive(Flow::Handle parcel) {
  route_->note_load(parcel->arrival, parcel->piece.bytes());
  loads_.crossed(*parcel);
  loads_.release(parcel);
}

bool Run::start_compute() {
  if (computes_.empty() || share_.in_flight()[kCompute] == bound_->sweep->buffers) return false;
  Compute& compute = computes_.front();
  if (!is_ready(&compute.turn) || share_.is_ahead_in_kernels()) return false;
  const std::size_t queue = compute.turn.queue - kFirstCompute;
  Lane& lane = lane_for(kCompute, *own_lanes_[queue]);
  // A queue relies on its stream for its order, so it may only move to another while it is empty.
  if (&lane != used_lanes_[queue] && computed_[queue] < compute.turn.number) return false;
  used_lanes_[queue] = &lane;
  lane.submit(
      kStageNames[kCompute],
      [this, launches = std::move(compute.launches)](Stream& stream) mutable {
        for (auto& [task, launch] : launches) {
          launch.fault = fault_;
          stream.launch(*bound_->kernels[task], launch);
        }
      },
      track(kCompute, compute.bytes, [this, queue] {
        ++computed_[queue];
        if (const char* reason = std::atomic_ref(*fault_).load(std::memory_order_relaxed)) {
          fail(std::make_exception_ptr(Error(ErrorKind::value, "{}", reason)));
        }
      }));
  computes_.pop_front();
  look_ahead();
  return true;
}

std::optional<Flow::Handle> Run::take_store() {
  const bool may_start = is_ready(stores_.next_turn()) && free_buffers(resources_->downloads) > 0;
  return may_start ? stores_.take() : std::nullopt;
}

bool Run::start_d2h() {
  const auto taken = route_->is_mapped() ? std::nullopt : take_store();
  if (!taken) return false;
  const auto parcel = *taken;
  lane_for(kD2H, resources_->d2h())
      .submit(
          kStageNames[kD2H],
          [parcel](Stream& stream) {
            parcel->block->block->download(parcel->piece, stream, parcel->buffer.get());
          },
          track(kD2H, parcel->piece.bytes(), [this, parcel] {
            stores_.crossed(*parcel);
            stores_.halfway.push_back(parcel);
          }));
  return true;
}

bool Run::start_write() {
  if (!has_thread(kWrite)) return false;
  if (start_crate(kWrite, stores_, stores_.take_crate())) return true;
  if (const auto in_tile = route_->is_mapped() ? take_store() : std::nullopt) {
    stores_.halfway.push_back(*in_tile);
  }
  if (stores_.halfway.empty()) return false;
  const auto parcel = stores_.halfway.front();
  stores_.halfway.pop_front();
  start(
      kWrite, parcel->piece.bytes(),
      [parcel] { parcel->block->block->write(parcel->piece, parcel->buffer.get()); },
      [this, parcel] {
        route_->note_store(parcel->piece.bytes());
        if (route_->is_mapped()) stores_.crossed(*parcel);  // only now is its slot free
        stores_.handled(*parcel);
        stores_.release(parcel);
      });
  return true;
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
  const TimedSpan span{stage, outcome.start, outcome.end, outcome.failure ? 0 : operation.bytes};
  meter_.complete(operation.own, span);
  resources_->meter.complete(operation.shared, span);
  auto& trace = account_->trace;
  if (trace && trace->size() < kMostTracedSpans) trace->push_back(span);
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
