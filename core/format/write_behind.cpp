#include "core/format/write_behind.hpp"

#include <fcntl.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <limits>
#include <optional>
#include <vector>

namespace headrace {
namespace {

constexpr Index kBatchBytes = 16 * kMiB;
// By the time a batch is started, other threads have filled the gaps in it, so that no page is
// written twice.
constexpr std::size_t kFreshBatches = 8;
constexpr Index kShortRun = 256 * kKiB;
constexpr Index kLargestFolio = 2 * kMiB;
constexpr Extent kWholeFile{0, std::numeric_limits<Index>::max()};

struct Totals {
  std::atomic<Index> unwritten = 0;
  std::atomic<Index> exempt = 0;
};

Totals& of_all_files() {
  static Totals totals;
  return totals;
}

/// A failure shows at the next wait or sync.
void start_writing(int descriptor, Extent extent) {
  sync_file_range(descriptor, extent.begin, extent.bytes(), SYNC_FILE_RANGE_WRITE);
}

std::error_code finish_writing(int descriptor, Extent extent) {
  if (sync_file_range(descriptor, extent.begin, extent.bytes(), SYNC_FILE_RANGE_WRITE_AND_WAIT) ==
      0) {
    return {};
  }
  return {errno, std::generic_category()};
}

}  // namespace

// No descriptor outlives its file, so this is the last chance. Once pages have been started, the
// device's queue bounds them. A failure here is reported by syncing the file system.
WriteBehind::~WriteBehind() {
  of_all_files().exempt -= exempt_;
  if (unwritten_ == 0) return;
  if (drops_ && !finish_writing(descriptor_, kWholeFile)) {
    drop_pages(descriptor_, kWholeFile);
  } else {
    start_writing(descriptor_, kWholeFile);
  }
  of_all_files().unwritten -= unwritten_;
}

void WriteBehind::expect_reuse() {
  is_kept_for_reuse_ = share_->admits_for_reuse(size_);
  std::atomic<Index>& all = of_all_files().exempt;
  for (Index before = all; exempt_ < size_ && before + size_ <= kMostExempt;) {
    if (all.compare_exchange_weak(before, before + size_)) exempt_ = size_;
  }
}

std::error_code WriteBehind::wrote(Extent hull, Index bytes, Index runs) {
  if (exempt_ > 0 || bytes == 0) return {};
  const bool may_stay = is_kept_for_reuse_ || share_->admit(size_, std::min(bytes, hull.bytes()));

  std::unique_lock lock(mutex_);
  drops_ = drops_ || !may_stay;
  add({hull, bytes, runs});
  std::optional<Extent> to_start;
  if (fresh_.size() > kFreshBatches) {
    if (!fresh_.front().is_scattered()) to_start = fresh_.front().hull;
    started_.push_back(fresh_.front());
    fresh_.pop_front();
  }
  // Waiting under the lock holds back the other writers too.
  std::vector<Extent> to_drop;
  while (unwritten_ > kMostInOneFile ||
         (unwritten_ > 0 && of_all_files().unwritten > kMostInAllFiles)) {
    const Batch batch = take_oldest();
    const Extent due = batch.is_scattered() ? batch.hull.joined(take_all()) : batch.hull;
    if (const std::error_code failure = finish_writing(descriptor_, due)) return failure;
    if (drops_) to_drop.push_back(due);
  }
  lock.unlock();

  if (to_start) start_writing(descriptor_, *to_start);
  for (const Extent extent : to_drop) drop_pages(descriptor_, extent.widened(kLargestFolio));
  return {};
}

void WriteBehind::synced() {
  const std::scoped_lock lock(mutex_);
  (void)take_all();
  if (drops_) drop_pages(descriptor_, kWholeFile);
}

bool WriteBehind::Batch::is_scattered() const {
  return hull.bytes() > 2 * bytes && bytes < runs * kShortRun;
}

void WriteBehind::add(const Batch& written) {
  if (fresh_.empty() || fresh_.back().bytes >= kBatchBytes) fresh_.push_back({written.hull});
  Batch& batch = fresh_.back();
  batch.hull = batch.hull.joined(written.hull);
  batch.bytes += written.bytes;
  batch.runs += written.runs;
  unwritten_ += written.bytes;
  of_all_files().unwritten += written.bytes;
}

Extent WriteBehind::take_all() {
  Extent hull;
  while (unwritten_ > 0) hull = hull.joined(take_oldest().hull);
  return hull;
}

WriteBehind::Batch WriteBehind::take_oldest() {
  std::deque<Batch>& batches = started_.empty() ? fresh_ : started_;
  const Batch batch = batches.front();
  batches.pop_front();
  unwritten_ -= batch.bytes;
  of_all_files().unwritten -= batch.bytes;
  return batch;
}

}  // namespace headrace
