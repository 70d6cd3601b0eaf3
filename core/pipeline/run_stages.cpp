// How a run starts the next operation of each stage.

#include <algorithm>
#include <atomic>

#include "core/base/error.hpp"
#include "core/pipeline/chunkwise_block.hpp"
#include "core/pipeline/run.hpp"

namespace headrace {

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

void Run::start(Stage stage, Index bytes, HostWork work, std::function<void()> then) {
  submit(stage == kRead ? resources_->readers : resources_->writers, kStageNames[stage],
         std::move(work), track(stage, bytes, std::move(then)));
}

bool Run::start_crate(Stage stage, Flow& flow, std::optional<Flow::BlockHandle> crate) {
  if (!crate) return false;
  const auto open = *crate;
  start(
      stage, 0,
      [open](auto& /*turns*/) {
        open->is_ready ? open->block->empty_crate() : open->block->fill_crate();
      },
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
      [parcel](auto& /*turns*/) {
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
  const auto taken = route_->is_mapped() || stores_.next_is_fetched() ? std::nullopt : take_store();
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
  if (stores_.halfway.empty()) return start_fetching_write();
  const auto parcel = stores_.halfway.front();
  stores_.halfway.pop_front();
  start(
      kWrite, parcel->piece.bytes(),
      [parcel](auto& /*turns*/) {
        parcel->block->block->write(parcel->piece, parcel->buffer.get());
      },
      [this, parcel] {
        if (route_->is_mapped()) stores_.crossed(*parcel);  // only now is its slot free
        leave(parcel);
      });
  return true;
}

bool Run::start_fetching_write() {
  const auto taken = stores_.next_is_fetched() ? take_store() : std::nullopt;
  if (!taken) return false;
  const auto parcel = *taken;
  auto& block = dynamic_cast<ChunkwiseBlock&>(*parcel->block->block);
  start(
      kWrite, parcel->piece.bytes(),
      [parcel, &block, &stream = resources_->d2h().stream()](std::vector<TimedSpan>& turns) {
        block.fetch_and_write(parcel->piece, stream, parcel->buffer.get(), turns);
      },
      [this, parcel] {
        stores_.crossed(*parcel);
        leave(parcel);
      });
  return true;
}

void Run::leave(Flow::Handle parcel) {
  route_->note_store(parcel->piece.bytes());
  stores_.handled(*parcel);
  stores_.release(parcel);
}

}  // namespace headrace
