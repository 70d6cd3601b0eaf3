#include "core/pipeline/flow.hpp"

#include <algorithm>

namespace headrace {
namespace {

Flow::BlockHandle pop_front(std::deque<Flow::BlockHandle>& blocks) {
  const auto first = blocks.front();
  blocks.pop_front();
  return first;
}

}  // namespace

void Flow::push(Transfer transfer, Array& array) {
  constexpr Index kWorthAThread = 512 * kKiB;
  const Layout& layout = array.layout();
  const Index bytes = volume(shape_of(transfer.box)) * size_of(layout.dtype);
  // Each piece costs some tens of microseconds, so only as many as keep all threads at work.
  const Index aim = std::min(std::max(ceil_div(bytes * depth_, staging_.threads), kWorthAThread),
                             staging_.buffer_bytes);
  const Route::Passage passage = route_->choose(transfer, array, aim);
  Cells blocks(transfer.box, layout.chunks, transfer.order,
               passage.block_bytes / layout.chunk_bytes());
  entries_.push_back({std::move(transfer), &array, passage, std::move(blocks), bytes});
  fills_crates_ahead_ |= queue_ == kLoads && layout.chunk_bytes() > staging_.buffer_bytes;
  pins_ahead_ |= passage.window_bytes > 0;
}

const Turn* Flow::next_turn() const {
  if (!untaken_.empty()) return &untaken_.front()->block->turn();
  const Index waiting = opening_ - completed_;
  return waiting < std::ssize(entries_) ? &entries_[waiting].transfer.turn : nullptr;
}

bool Flow::next_is_fetched() const {
  const Turn* turn = next_turn();
  return turn != nullptr && entries_[turn->number - completed_].passage.is_fetched;
}

bool Flow::open_block(bool wants_window) {
  if (opening_ - completed_ == std::ssize(entries_)) return false;
  Entry& entry = entries_[opening_ - completed_];
  TransferChoice path = entry.passage.path;
  if (path == TransferChoice::mixed) {
    path = wants_window ? TransferChoice::registered : TransferChoice::staged;
  }
  const bool is_window = path == TransferChoice::registered;
  const Index needed = is_window ? entry.passage.window_bytes
                                 : coding_bytes(entry.array->layout(), staging_.buffer_bytes);
  Lease memory = needed > 0 ? (is_window ? route_->windows() : coding_).lease(needed) : nullptr;
  if (needed > 0 && !memory) return false;

  auto block = route_->make_block(path, {&entry.transfer, entry.array, entry.blocks[entry.opened],
                                         std::move(memory), staging_.buffer_bytes});
  const auto opened = blocks_.insert(blocks_.end(), {std::move(block), opening_, is_window});
  if (++entry.opened == entry.blocks.count()) ++opening_;
  untaken_.push_back(opened);
  if (queue_ == kLoads && opened->block->has_crate()) {
    opened->is_ready = false;
    (is_window ? windows_ : crates_).push_back(opened);
  }
  return true;
}

std::optional<Flow::Handle> Flow::take() {
  if (std::ssize(parcels_) == depth_ * staging_.threads) return std::nullopt;
  Lease buffer = buffers_->lease(staging_.buffer_bytes);
  if (!buffer || (untaken_.empty() && !open_block()) || !untaken_.front()->is_ready) {
    return std::nullopt;
  }
  const auto open = untaken_.front();
  Parcel parcel{open->block->piece(open->taken), open, &open->block->turn(), std::move(buffer)};
  if (++open->taken == open->block->piece_count()) untaken_.pop_front();
  return parcels_.insert(parcels_.end(), std::move(parcel));
}

void Flow::crossed(const Parcel& parcel) {
  // Letting its pages go comes first, since it makes room for the next.
  if (parcel.arrival.path == kRegistered) windows_.push_front(parcel.block);
  entries_[parcel.turn->number - completed_].uncrossed_bytes -= parcel.piece.bytes();
  while (!entries_.empty() && entries_.front().uncrossed_bytes == 0) {
    entries_.pop_front();
    ++completed_;
  }
}

void Flow::handled(const Parcel& parcel) {
  const auto open = parcel.block;
  if (parcel.arrival.path == kRegistered || ++open->handled < open->block->piece_count()) return;
  if (queue_ == kStores && open->block->has_crate()) {
    crates_.push_back(open);
  } else {
    blocks_.erase(open);
  }
}

bool Flow::may_look_on() const { return std::ssize(untaken_) < 4 * depth_ * staging_.threads; }

std::optional<Flow::BlockHandle> Flow::take_crate() {
  while (crates_.empty()) {
    if (!fills_crates_ahead_ || !may_look_on() || !open_block()) return std::nullopt;
  }
  return pop_front(crates_);
}

// Pieces are taken in order, so these must last for as long as it takes to pin the next window.
bool Flow::copiers_have_enough() const {
  return std::ranges::count(untaken_, false, &OpenBlock::is_window) >= staging_.threads;
}

std::optional<Flow::BlockHandle> Flow::take_window() {
  if (!pins_ahead_ || pinning_ >= route_->most_pinning()) return std::nullopt;
  while (windows_.empty()) {
    if (!may_look_on() || !open_block(copiers_have_enough())) return std::nullopt;
  }
  ++pinning_;
  return pop_front(windows_);
}

void Flow::crate_done(BlockHandle crate) {
  if (crate->is_window) --pinning_;
  if (crate->is_ready) {
    blocks_.erase(crate);
  } else {
    crate->is_ready = true;
  }
}

}  // namespace headrace
