#include "core/pipeline/route.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/alignment.hpp"
#include "core/base/error.hpp"
#include "core/pipeline/chunkwise_block.hpp"
#include "core/pipeline/direct_blocks.hpp"

namespace headrace {
namespace {

constexpr Index kWindowsInRoom = 8;  // some being pinned, some crossing, some being let go
constexpr Index kLargestWindow = 64 * kMiB;
constexpr Index kShortestPinned = 4 * kMiB;  // each call to the driver takes some tenths of a ms
constexpr Index kShortestRead = 32 * kKiB;
constexpr double kVerdictSeconds = 600;  // a host's load changes

/// What whole pages may add to a run of bytes.
Index page_margins() { return 2 * Index{getpagesize()}; }

Index window_room(const Staging& staging) {
  return std::min(round_up(staging.coding_bytes / Limits::kShares, kBufferAlignment),
                  kWindowsInRoom * (kLargestWindow + page_margins()));
}

Index threads_of(const Transport& transport, const Staging& staging) {
  return std::min<Index>(transport.threads.value_or(staging.threads), staging.threads);
}

/// Other kernels come back to their operands, and would cross the link each time.
bool can_be_mapped(const Sweep& sweep) {
  const auto is_elementwise = [](const Task& task) { return task.op == nullptr; };
  const auto has_no_chunks = [](const Stored* stored) {
    return volume(stored->layout.chunks) == 1;
  };
  return std::ranges::all_of(sweep.tasks, is_elementwise) &&
         std::ranges::all_of(sweep.storage(), has_no_chunks);
}

/// Whether kernels can go on while a result keeps its slot for as long as writing it takes.
bool has_spare_results(const Sweep& sweep) {
  return std::ranges::all_of(sweep.tiles, [](const Tile& tile) {
    return tile.destinations.empty() || tile.buffer.slots > 2;
  });
}

/// The bytes, up to `most`, of blocks that each lie in one run of the file. It is 0 if the load
/// would have to be cut finer than `least`.
Index longest_run(const Transfer& load, const Array& array, Index most, Index least) {
  const Index size = size_of(array.layout().dtype);
  for (Index bytes = most; bytes >= std::min(least, most); bytes /= 2) {
    const Box first = Cells(load.box, {}, load.order, bytes / size)[0].box;
    if (offset_in_file(load, array, first)) return volume(shape_of(first)) * size;
  }
  return 0;
}

}  // namespace

Index pinned_bytes_for(const Sweep& sweep, const Transport& transport, const Staging& staging) {
  switch (transport.choice) {
    case TransferChoice::mapped:
      return can_be_mapped(sweep) ? sweep.estimate.device_bytes + page_margins() : 0;
    case TransferChoice::registered:
    case TransferChoice::mixed:
      return window_room(staging);
    case TransferChoice::automatic:
      return Trial::is_worthwhile(sweep.estimate.read_bytes, threads_of(transport, staging))
                 ? window_room(staging)
                 : 0;
    default:
      return 0;
  }
}

Route::Route(const Sweep& sweep, const Transport& transport, double share, Resources& resources)
    : resources_(&resources),
      staging_(resources.staging),
      choice_(transport.choice),
      may_drain_slowly_(has_spare_results(sweep)) {
  staging_.threads = threads_of(transport, staging_);
  if (choice_ == TransferChoice::automatic &&
      Trial::is_worthwhile(share * sweep.estimate.read_bytes, staging_.threads) &&
      now() >= resources.staging_wins_until[staging_.threads]) {
    trial_.emplace();
  }
  if (!is_mapped()) return;
  const Index bytes = share > 0 ? pinned_bytes_for(sweep, transport, staging_) : 0;
  if (bytes == 0 || !take_room(bytes)) choice_ = TransferChoice::staged;
}

// On a shared device, the lower half is left to the chunks of other jobs, and the end to rings.
bool Route::take_room(Index bytes) {
  Arena& arena = resources_->coding;
  lease_ = staging_.shared ? arena.lease(bytes, round_up(arena.size() / 2, page_margins()),
                                         arena.size() - staging_.ring_bytes())
                           : arena.lease(bytes);
  if (!lease_) {
    give_up(fmt::format("--host-memory has no room for the {} that it pins", size_flag(bytes)));
    return false;
  }
  room_ = Bytes(lease_.get(), bytes);
  return true;
}

void Route::pin_tiles() {
  const Index page = getpagesize();
  const auto address = reinterpret_cast<Index>(room_.data());
  const Bytes aligned = room_.subspan(round_up(address, page) - address);
  try {
    tiles_ = resources_->link->pin(aligned.first(round_down(std::ssize(aligned), page)),
                                   Link::Use::kernels_write);
  } catch (const PathRefused& refusal) {
    give_up(refusal.what());
  }
}

void Route::give_up(const std::string& reason) {
  if (choice_ != TransferChoice::automatic && choice_ != TransferChoice::staged) {
    refusal_ = fmt::format("the transfer '{}' gave way to 'staged': {}",
                           kTransferChoiceNames[static_cast<std::size_t>(choice_)], reason);
  }
  choice_ = TransferChoice::staged;
  trial_.reset();
}

// The driver pins under a lock that every copy needs too, and one thread holds it half of the time.
Index Route::most_pinning() const {
  return choice_ == TransferChoice::registered ? staging_.threads : 1;
}

// It pays where writing is a bare copy, the chunks of all threads fit the cache, and a tile has
// work for them all.
bool Route::is_worth_fetching(const Transfer& transfer, const Layout& layout) const {
  constexpr Index kLargestChunk = 2 * kMiB;
  const Index chunk = layout.chunk_bytes();
  return may_drain_slowly_ && ChunkwiseBlock::suits(transfer, layout, staging_.buffer_bytes) &&
         chunk <= kLargestChunk && layout.workspace_bytes <= Workspace::room_for(chunk) &&
         volume(shape_of(transfer.box)) >= 2 * staging_.threads * volume(layout.chunks);
}

Route::Passage Route::choose(const Transfer& transfer, const Array& array, Index block_bytes) {
  const Passage staged{TransferChoice::staged, block_bytes};
  if (is_mapped()) return {choice_, block_bytes};
  if (is_worth_fetching(transfer, array.layout()))
    return {.block_bytes = block_bytes, .is_fetched = true};
  const auto* plain = dynamic_cast<const PlainArray*>(&array);
  if (plain == nullptr || transfer.stored->kind != Stored::Kind::input) return staged;

  if (choice_ == TransferChoice::cufile) {
    const Index run = longest_run(transfer, array, block_bytes, kShortestRead);
    if (run == 0) return staged;
    std::unique_ptr<DeviceFile>& file = files_[plain->descriptor()];
    if (!file) file = resources_->link->open(plain->descriptor());
    return {choice_, run};
  }
  const TransferChoice path = trial_ && trial_->wants_mixed() ? TransferChoice::mixed : choice_;
  if (path != TransferChoice::registered && path != TransferChoice::mixed) return staged;
  const Index room = window_room(staging_);
  const Index most =
      std::clamp((room / kWindowsInRoom) - page_margins(), page_margins(),
                 path == TransferChoice::mixed ? kLargestWindow / 2 : kLargestWindow);
  const Index run = longest_run(transfer, array, most, kShortestPinned);
  if (run == 0) return staged;
  if (!windows_) {
    if (!take_room(std::max(room, 2 * page_margins()))) return staged;
    windows_.emplace(room_);
  }
  return {path, run, run + page_margins()};
}

std::unique_ptr<Block> Route::make_block(TransferChoice path, Block::Setting setting) {
  switch (path) {
    case TransferChoice::registered:
      return std::make_unique<RegisteredBlock>(std::move(setting), *resources_->link);
    case TransferChoice::mapped:
      return std::make_unique<MappedBlock>(std::move(setting));
    case TransferChoice::cufile: {
      DeviceFile& file = *files_.at(dynamic_cast<const PlainArray&>(*setting.array).descriptor());
      return std::make_unique<CuFileBlock>(std::move(setting), file);
    }
    default:
      if (ChunkwiseBlock::suits(*setting.transfer, setting.array->layout(), setting.buffer_bytes))
        return std::make_unique<ChunkwiseBlock>(std::move(setting));
      return std::make_unique<Block>(std::move(setting));
  }
}

void Route::note_load(const Arrival& arrival, Index bytes) {
  moved_[arrival.path] += bytes;
  if (!arrival.refusal.empty()) give_up(arrival.refusal);
  if (!trial_ || trial_->is_over()) return;
  // Beside another large run, its rate would say more of that one than of the path.
  const auto is_large = [](const Share* share) { return !share->is_small(); };
  if (std::ranges::count_if(resources_->shares.shares, is_large) > 1) trial_->abandon();
  const double time = now();
  trial_->note(arrival.path == kRegistered, bytes, time);
  if (trial_->verdict() == Trial::Verdict::staged) {
    resources_->staging_wins_until[staging_.threads] = time + kVerdictSeconds;
  }
}

Index Route::held_bytes() const { return windows_ ? windows_->used() : std::ssize(room_); }

void Route::report(JobUsage& usage) const {
  std::ranges::transform(usage.paths, moved_, usage.paths.begin(), std::plus{});
  if (!refusal_.empty()) usage.path_refusal = refusal_;
}

}  // namespace headrace
