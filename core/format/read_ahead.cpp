#include "core/format/read_ahead.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace headrace {
namespace {

constexpr Index kLongestLead = 32 * kMiB;
constexpr Index kThreadSpread = 256 * kMiB;  // how far apart the readers of one streak may be

}  // namespace

// It grows with the streak, so that little is read in vain when that ends.
Index ReadAhead::Streak::lead() const {
  const bool is_dense = bytes >= hull.bytes() - (hull.bytes() / 8);
  return is_dense ? std::min(bytes / 4, kLongestLead) : 0;
}

Extent ReadAhead::Streak::add(Extent extent) {
  if (bytes == 0 || std::abs(extent.begin - hull.end) > kThreadSpread) {
    *this = {.hull = extent, .bytes = extent.bytes()};
    return {};
  }
  hull = {std::min(hull.begin, extent.begin), std::max(hull.end, extent.end)};
  bytes += extent.bytes();
  const Extent ahead{std::max(fetched_to, hull.end), hull.end + lead()};
  // Short reads would otherwise each make a short request of the disk.
  if (ahead.bytes() <= std::min(lead() / 2, kMiB)) return {};
  fetched_to = ahead.end;
  return ahead;
}

ReadAhead::ReadAhead(int descriptor, Index file_size, bool is_owner, CacheShare& share)
    : descriptor_(descriptor), size_(file_size), share_(&share), residency_(descriptor, is_owner) {}

ReadAhead::~ReadAhead() {
  for (const Extent extent : borrowed_) drop_pages(descriptor_, extent);
}

void ReadAhead::need(Extent extent) {
  const bool to_stay = may_stay(extent.bytes());
  std::unique_lock lock(mutex_);
  const Extent ahead = streak_.add(extent);
  lock.unlock();
  bring(extent, to_stay);
  bring(ahead, to_stay);
}

bool ReadAhead::may_stay(Index bytes) {
  // Halos alone add less than a quarter.
  if ((requested_ += bytes) > size_ + (size_ / 4)) is_reused_ = true;
  return (is_reused_ && share_->admits_for_reuse(size_)) || share_->admit(size_, bytes);
}

void ReadAhead::bring(Extent extent, bool to_stay) {
  extent.end = std::min(extent.end, size_);
  if (extent.bytes() <= 0) return;
  if (to_stay) {
    fetch_pages(descriptor_, extent);
    return;
  }
  const std::vector<Extent> absent = residency_.absent(extent.widened(page_bytes()), size_);
  if (absent.empty() && residency_.is_exact()) return;
  fetch_pages(descriptor_, extent);
  const std::scoped_lock lock(mutex_);
  for (const Extent run : absent) {
    borrowed_.push_back(run);
    ever_borrowed_ += run.bytes();
  }
}

ReadAhead::Reader::Reader(ReadAhead& file) : file_(&file) {
  const std::scoped_lock lock(file.mutex_);
  arrival_ = file.arrivals_.insert(file.ever_borrowed_);
}

// A reader may rely on what was fetched ahead before it came. A page still on its way looks absent
// and is borrowed again, so the margin is several leads.
ReadAhead::Reader::~Reader() {
  ReadAhead& file = *file_;
  std::unique_lock lock(file.mutex_);
  file.arrivals_.erase(arrival_);
  const Index oldest = file.arrivals_.empty() ? file.ever_borrowed_ : *file.arrivals_.begin();
  const Index limit = oldest - (4 * file.streak_.lead());
  while (!file.borrowed_.empty() && file.ever_dropped_ + file.borrowed_.front().bytes() <= limit) {
    const Extent extent = file.borrowed_.front();
    file.borrowed_.pop_front();
    file.ever_dropped_ += extent.bytes();
    lock.unlock();
    drop_pages(file.descriptor_, extent);
    lock.lock();
  }
}

}  // namespace headrace
