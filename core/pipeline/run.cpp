#include "core/pipeline/run.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/base/error.hpp"
#include "core/plan/estimate.hpp"

namespace headrace {
namespace {

constexpr std::size_t kMostTracedSpans = 2'000'000;

template <class Counts>
Index sum(const Counts& counts) {
  return std::reduce(counts.begin(), counts.end());
}

}  // namespace

Run::Run(const BoundSweep& bound, Journey& journey, Account& account, Admission admission,
         const Line& line, Resources& resources, Dispatch dispatch)
    : bound_(&bound),
      account_(&account),
      admission_(std::move(admission)),
      line_(&line),
      resources_(&resources),
      dispatch_(std::move(dispatch)),
      fault_(std::construct_at(reinterpret_cast<const char**>(admission_.fault.get()))),
      journey_(&journey),
      shelf_(std::move(journey.shelf)),
      loads_(kLoads, resources.uploads, resources.staging, bound.sweep->buffers,
             admission_.decoding),
      stores_(kStores, resources.downloads, resources.staging, bound.sweep->buffers,
              admission_.encoding),
      own_lanes_(bound.sweep->streams),
      used_lanes_(bound.sweep->streams),
      computed_(bound.sweep->streams, 0),
      share_(resources.shares, account.priority, is_small(*bound.sweep)) {
  for (Lane*& lane : own_lanes_) lane = &resources.next_compute();
  expected_seconds_.fill(kStepSeconds);
  expected_seconds_[kCompute] += bound.sweep->estimate.kernel_seconds;
  journey.schedule.move_to(admission_.tiles.get());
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
  return resources_->shares.in_flight[stage] <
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

bool Run::start_read() {
  if (!has_thread(kRead)) return false;
  // A piece may be read before its tile has a slot, which evens out the stages. It then holds its
  // buffer for as long as this job's kernels take, so one for each thread is left to other jobs.
  const Index free = free_buffers(resources_->uploads);
  const bool may_be_early = bound_->sweep->buffers > 1 && free > resources_->staging.threads;
  const Turn* turn = loads_.next_turn();
  const bool may_start = turn != nullptr && free > 0 && (may_be_early || is_ready(turn));
  if (const auto taken = may_start ? loads_.take() : std::nullopt) {
    const auto parcel = *taken;
    submit(
        resources_->readers,
        [parcel] { parcel->block->block.read(parcel->piece, parcel->buffer.get()); },
        track(kRead, parcel->piece.bytes(), [this, parcel] {
          loads_.handled(*parcel);
          loads_.halfway.push_back(parcel);
        }));
    return true;
  }
  const auto crate = loads_.take_crate();
  if (!crate) return false;
  submit(
      resources_->readers, [open = *crate] { open->block.fill_crate(); },
      track(kRead, 0, [this, open = *crate] { loads_.crate_done(open); }));
  return true;
}

bool Run::start_h2d() {
  const auto filled = std::ranges::find_if(
      loads_.halfway, [this](auto waiting) { return is_ready(waiting->turn); });
  if (filled == loads_.halfway.end()) return false;
  const auto parcel = *filled;
  loads_.halfway.erase(filled);
  const Piece& piece = parcel->piece;
  lane_for(kH2D, resources_->h2d())
      .submit([&](Stream& stream) { piece.upload(stream, parcel->buffer.get()); },
              track(kH2D, piece.bytes(), [this, parcel] {
                loads_.crossed(*parcel);
                loads_.release(parcel);
              }));
  return true;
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
      [&](Stream& stream) {
        for (auto& [task, launch] : compute.launches) {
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

bool Run::start_d2h() {
  const bool may_start = is_ready(stores_.next_turn()) && free_buffers(resources_->downloads) > 0;
  const auto taken = may_start ? stores_.take() : std::nullopt;
  if (!taken) return false;
  const auto parcel = *taken;
  const Piece& piece = parcel->piece;
  lane_for(kD2H, resources_->d2h())
      .submit([&](Stream& stream) { piece.download(stream, parcel->buffer.get()); },
              track(kD2H, piece.bytes(), [this, parcel] {
                stores_.crossed(*parcel);
                stores_.halfway.push_back(parcel);
              }));
  return true;
}

bool Run::start_write() {
  if (!has_thread(kWrite)) return false;
  if (const auto crate = stores_.take_crate()) {
    submit(
        resources_->writers, [open = *crate] { open->block.empty_crate(); },
        track(kWrite, 0, [this, open = *crate] { stores_.crate_done(open); }));
    return true;
  }
  if (stores_.halfway.empty()) return false;
  const auto parcel = stores_.halfway.front();
  stores_.halfway.pop_front();
  submit(
      resources_->writers,
      [parcel] { parcel->block->block.write(parcel->piece, parcel->buffer.get()); },
      track(kWrite, parcel->piece.bytes(), [this, parcel] {
        stores_.handled(*parcel);
        stores_.release(parcel);
      }));
  return true;
}

Completion Run::track(Stage stage, Index bytes, std::function<void()> then) {
  const double expected = expected_seconds_[stage];
  share_.issue(stage, expected);
  peak_host_bytes_ = std::max(peak_host_bytes_, loads_.held_bytes() + stores_.held_bytes());
  const double time = now();
  // It holds its own copy of dispatch_: the run may be gone as soon as the lock is released.
  return [this, stage, bytes, expected, then = std::move(then), dispatch = dispatch_,
          own = meter_.issue(time), shared = resources_->meter.issue(time)](Outcome outcome) {
    dispatch([&] {
      // A kernel's span includes those that shared the device with it, so the estimate stands.
      if (stage != kCompute) expected_seconds_[stage] = outcome.end - outcome.start;
      share_.complete(stage, expected_seconds_[stage] - expected);
      const TimedSpan span{stage, outcome.start, outcome.end, outcome.failure ? 0 : bytes};
      meter_.complete(own, span);
      resources_->meter.complete(shared, span);
      auto& trace = account_->trace;
      if (trace && trace->size() < kMostTracedSpans) trace->push_back(span);
      outcome.failure ? fail(std::move(outcome.failure)) : then();
      announce_segments();
    });
  };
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
  return sum(share_.in_flight()) == 0 && (failure_ || (computes_.empty() && stores_.empty()));
}

PerStage<Activity> Run::activities() const {
  const auto idle = [](bool has_input, bool has_more) {
    if (has_input) return Activity::blocked;
    return has_more ? Activity::starved : Activity::finished;
  };
  const bool loaded =
      !computes_.empty() && computes_.front().turn.after[kLoads] <= loads_.completed();
  const bool will_store = !computes_.empty() || stores_.next_turn() != nullptr;
  PerStage<Activity> activities{
      idle(loads_.next_turn() != nullptr, false), idle(!loads_.halfway.empty(), !loads_.empty()),
      idle(loaded, !computes_.empty()), idle(is_ready(stores_.next_turn()), will_store),
      idle(!stores_.halfway.empty(), will_store || !stores_.empty())};
  for (const Stage stage : kStages) {
    if (share_.in_flight()[stage] > 0) activities[stage] = Activity::working;
  }
  return activities;
}

// Busy time cannot tell: a stage of many threads is busy while one of them is. Work piles up in
// front of the stage that limits the rest, so this looks for the last such pile.
std::optional<Stage> Run::limiting_stage() const {
  const PerStage<Index>& in_flight = share_.in_flight();
  if (sum(in_flight) == 0) return std::nullopt;
  const Index loading = in_flight[kRead] + in_flight[kH2D];
  const Index storing = in_flight[kD2H] + in_flight[kWrite];
  if (storing > 0 && (is_ready(stores_.next_turn()) || storing == sum(in_flight))) {
    return in_flight[kWrite] + std::ssize(stores_.halfway) >= in_flight[kD2H] ? kWrite : kD2H;
  }
  if (in_flight[kCompute] > 1 || loading == 0) return kCompute;
  return in_flight[kRead] >= std::min(in_flight[kH2D], resources_->staging.threads) ? kRead : kH2D;
}

PerStage<Activity> Run::observe(double time) {
  const PerStage<Activity> current = activities();
  meter_.observe(time, current, limiting_stage());
  return current;
}

void Run::report(JobUsage& usage) const {
  add_sweep(usage, meter_);
  usage.tiles += sum(computed_);
  usage.peak_device_bytes = std::max(usage.peak_device_bytes, bound_->sweep->estimate.device_bytes);
  usage.peak_host_bytes = std::max(usage.peak_host_bytes, peak_host_bytes_);
}

}  // namespace headrace
