#pragma once

#include <deque>
#include <list>
#include <optional>

#include "core/pipeline/block.hpp"
#include "core/pipeline/route.hpp"

namespace headrace {

/// One direction of a run: transfers that wait their turn, their open blocks, and pieces in their
/// two stages. Memory and buffers are given out in the order of the transfers, so that a later one
/// never holds what an earlier one needs.
class Flow {
 public:
  struct OpenBlock {
    std::unique_ptr<Block> block;
    Index transfer = 0;
    bool is_window = false;  // whose crate is pinned pages
    bool is_ready = true;    // to give pieces, which a load's crate is not until it is filled
    Index taken = 0;
    Index handled = 0;  // pieces that have been read, or written
  };
  using BlockHandle = std::list<OpenBlock>::iterator;

  /// A piece on its way between a file and the device, with the staging buffer that it holds.
  struct Parcel {
    Piece piece;
    BlockHandle block;           // until it is handled or, if registered, has crossed
    const Turn* turn = nullptr;  // of its transfer, until it has crossed
    Lease buffer;
    Arrival arrival;  // of a load, once it is read
  };
  using Handle = std::list<Parcel>::iterator;

  /// It holds `depth` of the staging buffers for each thread, at most. `coding` is for its blocks.
  Flow(Queue queue, Arena& buffers, Route& route, Index depth, Bytes coding)
      : queue_(queue),
        buffers_(&buffers),
        route_(&route),
        staging_(route.staging()),
        depth_(depth),
        coding_(coding) {}

  void push(Transfer transfer, Array& array);
  /// The transfer that the next piece belongs to, if any is left.
  [[nodiscard]] const Turn* next_turn() const;
  [[nodiscard]] bool next_is_fetched() const;
  /// The next piece, if it is ready and a buffer can be had.
  std::optional<Handle> take();
  /// Between its two stages, a parcel waits here.
  std::deque<Handle> halfway;

  /// The parcel's copy to or from the device has ended.
  void crossed(const Parcel& parcel);
  /// Its read or write has.
  void handled(const Parcel& parcel);
  void release(Handle parcel) { parcels_.erase(parcel); }

  /// A crate that waits to be filled, or emptied.
  std::optional<BlockHandle> take_crate();
  /// Likewise a window to pin, or to let go, if another thread may do so.
  std::optional<BlockHandle> take_window();
  void crate_done(BlockHandle crate);

  /// How many transfers, from the first on, are wholly across.
  [[nodiscard]] Index completed() const { return completed_; }
  /// How many are wholly read, or written.
  [[nodiscard]] Index handled() const {
    return blocks_.empty() ? opening_ : blocks_.front().transfer;
  }
  [[nodiscard]] Index held_bytes() const {
    return (std::ssize(parcels_) * staging_.buffer_bytes) + coding_.used();
  }
  [[nodiscard]] bool empty() const {
    return entries_.empty() && parcels_.empty() && blocks_.empty();
  }

 private:
  struct Entry {
    Transfer transfer;
    Array* array;
    Route::Passage passage;
    Cells blocks;
    Index uncrossed_bytes;
    Index opened = 0;
  };

  /// A block that may go either way becomes a window only for `take_window`.
  bool open_block(bool wants_window = false);
  [[nodiscard]] bool may_look_on() const;
  [[nodiscard]] bool copiers_have_enough() const;

  Queue queue_;
  Arena* buffers_;
  Route* route_;
  Staging staging_;
  Index depth_;
  Arena coding_;
  bool fills_crates_ahead_ = false;
  bool pins_ahead_ = false;
  Index pinning_ = 0;          // threads
  std::deque<Entry> entries_;  // from number `completed_` on
  Index completed_ = 0;
  Index opening_ = 0;
  std::list<OpenBlock> blocks_;
  std::deque<BlockHandle> untaken_;  // those with pieces left to take
  std::deque<BlockHandle> crates_;
  std::deque<BlockHandle> windows_;
  std::list<Parcel> parcels_;
};

}  // namespace headrace
