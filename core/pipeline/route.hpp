#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/pipeline/block.hpp"
#include "core/pipeline/resources.hpp"
#include "core/pipeline/transport.hpp"
#include "core/pipeline/trial.hpp"

namespace headrace {

/// The host memory that a sweep may pin, beyond the staging buffers.
Index pinned_bytes_for(const Sweep& sweep, const Transport& transport, const Staging& staging);

/// Chooses the path of each of a run's transfers, and holds the host memory that it pins. Once the
/// system has refused a path, the rest of the run is staged. The caller locks.
class Route {
 public:
  /// How one transfer goes.
  struct Passage {
    TransferChoice path = TransferChoice::staged;
    Index block_bytes = 0;
    Index window_bytes = 0;   // that a registered block needs of `windows`
    bool is_fetched = false;  // a store that its writers copy from the device themselves
  };

  /// The run takes this `share` of the sweep. A leg of an endless job has none.
  Route(const Sweep& sweep, const Transport& transport, double share, Resources& resources);

  /// The pipeline's, with as many threads as this job may use.
  [[nodiscard]] const Staging& staging() const { return staging_; }

  /// Whether the tiles are in host memory. If so, `pin_tiles` comes before the run, and
  /// `unpin_tiles` after it. They are slow, and need no lock.
  [[nodiscard]] bool is_mapped() const { return choice_ == TransferChoice::mapped; }
  void pin_tiles();
  void unpin_tiles() { tiles_.reset(); }
  [[nodiscard]] std::byte* tiles() const { return tiles_.get(); }
  /// Whether a read may fill its tile, and so must wait for the slot.
  [[nodiscard]] bool reads_into_tiles() const { return is_mapped() || !files_.empty(); }

  /// `block_bytes` is what suits the staging buffers.
  Passage choose(const Transfer& transfer, const Array& array, Index block_bytes);
  [[nodiscard]] Arena& windows() { return *windows_; }
  /// How many threads may pin windows, or let them go, at once.
  [[nodiscard]] Index most_pinning() const;
  std::unique_ptr<Block> make_block(TransferChoice path, Block::Setting setting);

  /// A piece has reached its tile.
  void note_load(const Arrival& arrival, Index bytes);
  void note_store(Index bytes) { moved_[is_mapped() ? kMapped : kStaged] += bytes; }
  [[nodiscard]] Index held_bytes() const;
  void report(JobUsage& usage) const;

 private:
  [[nodiscard]] bool is_worth_fetching(const Transfer& transfer, const Layout& layout) const;
  bool take_room(Index bytes);
  void give_up(const std::string& reason);

  Resources* resources_;
  Staging staging_;
  TransferChoice choice_;
  bool may_drain_slowly_;
  std::optional<Trial> trial_;
  std::string refusal_;
  PerPath<Index> moved_{};

  Lease lease_;
  Bytes room_;
  Memory tiles_;
  std::optional<Arena> windows_;  // only counts: the pages are the files'
  std::map<int, std::unique_ptr<DeviceFile>> files_;
};

}  // namespace headrace
