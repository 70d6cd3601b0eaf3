#include "core/pipeline/run.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/base/error.hpp"

namespace headrace {
namespace {

constexpr std::size_t kMostTracedSpans = 2'000'000;

template <class Counts>
Index sum(const Counts& counts) {
  return std::reduce(counts.begin(), counts.end());
}

}  // namespace

Run::Run(const BoundSweep& bound, const std::vector<Index>& segments, std::optional<Leg> leg,
         Admission admission, Resources& resources, Dispatch dispatch,
         std::vector<TimedSpan>* trace)
    : bound_(&bound),
      admission_(std::move(admission)),
      resources_(&resources),
      dispatch_(std::move(dispatch)),
      trace_(trace),
      fault_(std::construct_at(reinterpret_cast<const char**>(admission_.fault.get()))),
      schedule_(*bound.sweep, segments, admission_.tiles.get(), leg),
      loads_(kLoads, resources.uploads, resources.staging, bound.sweep->buffers,
             admission_.decoding),
      stores_(kStores, resources.downloads, resources.staging, bound.sweep->buffers,
              admission_.encoding),
      computed_(admission_.lanes.size(), 0) {
  look_ahead();
}

bool Run::issue(Stage stage) {
  static constexpr PerStage<bool (Run::*)()> kStarts{
      &Run::start_read, &Run::start_h2d, &Run::start_compute, &Run::start_d2h, &Run::start_write};
  const bool takes_turns = bound_->sweep->buffers == 1;
  if (failure_ || (takes_turns && sum(in_flight_) > in_flight_[stage])) return false;
  return (this->*kStarts[stage])();
}

bool Run::start_read() {
  // A piece may be read before its tile has a slot, which evens out the stages. It then holds its
  // buffer for as long as this job's kernels take, so one for each thread is left to other jobs.
  const Staging& staging = resources_->staging;
  const Index free_buffers = staging.buffers - (resources_->uploads.used() / staging.buffer_bytes);
  const bool may_be_early = bound_->sweep->buffers > 1 && free_buffers > staging.threads;
  const Turn* turn = loads_.next_turn();
  const bool may_start = turn != nullptr && (may_be_early || is_ready(turn));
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
  resources_->h2d().submit([&](Stream& stream) { piece.upload(stream, parcel->buffer.get()); },
                           track(kH2D, piece.bytes(), [this, parcel] {
                             loads_.crossed(*parcel);
                             loads_.release(parcel);
                           }));
  return true;
}

bool Run::start_compute() {
  if (computes_.empty() || in_flight_[kCompute] == bound_->sweep->buffers) return false;
  Compute& compute = computes_.front();
  if (!is_ready(&compute.turn)) return false;
  const std::size_t lane = compute.turn.queue - kFirstCompute;
  admission_.lanes[lane]->submit(
      [&](Stream& stream) {
        for (auto& [task, launch] : compute.launches) {
          launch.fault = fault_;
          stream.launch(*bound_->kernels[task], launch);
        }
      },
      track(kCompute, compute.bytes, [this, lane] {
        ++computed_[lane];
        if (const char* reason = std::atomic_ref(*fault_).load(std::memory_order_relaxed)) {
          fail(std::make_exception_ptr(Error(ErrorKind::value, "{}", reason)));
        }
      }));
  computes_.pop_front();
  look_ahead();
  return true;
}

bool Run::start_d2h() {
  const auto taken = is_ready(stores_.next_turn()) ? stores_.take() : std::nullopt;
  if (!taken) return false;
  const auto parcel = *taken;
  const Piece& piece = parcel->piece;
  resources_->d2h().submit([&](Stream& stream) { piece.download(stream, parcel->buffer.get()); },
                           track(kD2H, piece.bytes(), [this, parcel] {
                             stores_.crossed(*parcel);
                             stores_.halfway.push_back(parcel);
                           }));
  return true;
}

bool Run::start_write() {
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
  ++in_flight_[stage];
  peak_host_bytes_ = std::max(peak_host_bytes_, loads_.held_bytes() + stores_.held_bytes());
  const double time = now();
  // It holds its own copy of dispatch_: the run may be gone as soon as the lock is released.
  return [this, stage, bytes, then = std::move(then), dispatch = dispatch_,
          own = meter_.issue(time), shared = resources_->meter.issue(time)](Outcome outcome) {
    dispatch([&] {
      --in_flight_[stage];
      const TimedSpan span{stage, outcome.start, outcome.end, outcome.failure ? 0 : bytes};
      meter_.complete(own, span);
      resources_->meter.complete(shared, span);
      if (trace_ != nullptr && trace_->size() < kMostTracedSpans) trace_->push_back(span);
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
  while (!schedule_.done() && std::ssize(computes_) <= 2 * bound_->sweep->buffers) {
    ScheduledStep step = schedule_.next();
    for (Transfer& load : step.loads) push(loads_, std::move(load));
    for (Transfer& store : step.stores) push(stores_, std::move(store));
    computes_.push_back(std::move(step.compute));
    if (step.end && bound_->on_written) ends_.push_back(std::move(*step.end));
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
  return sum(in_flight_) == 0 && (failure_ || (computes_.empty() && stores_.empty()));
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
    if (in_flight_[stage] > 0) activities[stage] = Activity::working;
  }
  return activities;
}

// Busy time cannot tell: a stage of many threads is busy while one of them is. Work piles up in
// front of the stage that limits the rest, so this looks for the last such pile.
std::optional<Stage> Run::limiting_stage() const {
  if (sum(in_flight_) == 0) return std::nullopt;
  const Index loading = in_flight_[kRead] + in_flight_[kH2D];
  const Index storing = in_flight_[kD2H] + in_flight_[kWrite];
  if (storing > 0 && (is_ready(stores_.next_turn()) || storing == sum(in_flight_))) {
    return in_flight_[kWrite] >= in_flight_[kD2H] ? kWrite : kD2H;
  }
  if (in_flight_[kCompute] > 1 || loading == 0) return kCompute;
  return in_flight_[kRead] >= in_flight_[kH2D] ? kRead : kH2D;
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
