#include "core/format/read_ahead.hpp"

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace headrace {
namespace {

constexpr Index kLongestLead = 32 * kMiB;
constexpr Index kLongRun = kMiB;  // the threads that read such runs keep a disk busy by themselves
constexpr Index kZoneBytes = kHugePage;      // no fault maps pages across a multiple of this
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
  hull = hull.joined(extent);
  bytes += extent.bytes();
  if (extent.bytes() > kLongRun) return {};
  const Extent ahead{std::max(fetched_to, hull.end), hull.end + lead()};
  // Short reads would otherwise each make a short request of the disk.
  if (ahead.bytes() <= std::min(lead() / 2, kMiB)) return {};
  fetched_to = ahead.end;
  return ahead;
}

ReadAhead::ReadAhead(int descriptor, Index file_size, bool is_owner, CacheShare& share)
    : descriptor_(descriptor),
      size_(file_size),
      share_(&share),
      residency_(descriptor, is_owner),
      direct_(descriptor) {}

ReadAhead::~ReadAhead() {
  for (const Extent extent : borrowed_) drop_pages(descriptor_, extent);
}

bool ReadAhead::may_stay(Index bytes) {
  requested_ += bytes;
  // Halos alone add less than a quarter.
  if (requested_ > size_ + (size_ / 4)) is_reused_ = true;
  if (!is_reused_ || !share_->admits_for_reuse(size_)) return share_->admit(size_, bytes);
  borrowed_.clear();
  borrowed_bytes_ = 0;
  return true;
}

bool ReadAhead::is_cold(Extent extent) {
  Index absent = 0;
  for (const Extent run : residency_.absent(extent.widened(page_bytes()), size_)) {
    absent += run.bytes();
  }
  return absent > extent.bytes() / 2;
}

bool ReadAhead::read_directly(Index offset, Bytes to) {
  const Extent extent{offset, offset + std::ssize(to)};
  if (extent.bytes() <= kLongRun || extent.end > size_) return false;
  std::unique_lock lock(mutex_);
  if (may_stay(0)) return false;
  lock.unlock();
  if (!is_cold(extent) || !direct_.read(offset, to)) return false;
  if (!residency_.is_exact()) drop_pages(descriptor_, extent);  // its estimate fetched one
  lock.lock();
  requested_ += extent.bytes();
  return true;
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
    borrowed_bytes_ += run.bytes();
  }
}

// A page that a reader has mapped cannot be dropped, and one that it has yet to reach would be read
// again unnoticed.
void ReadAhead::give_back(Extent extent) {
  for (Index at = round_down(extent.begin, kZoneBytes); at < extent.end; at += kZoneBytes) {
    const Extent part{std::max(extent.begin, at), std::min(extent.end, at + kZoneBytes)};
    if (const auto zone = zones_.find(at); zone != zones_.end()) {
      zone->second.overdue.push_back(part);
    } else {
      drop_pages(descriptor_, part);
    }
  }
}

void ReadAhead::Reader::need(Extent extent) {
  std::unique_lock lock(file_->mutex_);
  const bool to_stay = file_->may_stay(extent.bytes());
  for (Index at = round_down(extent.begin, kZoneBytes); at < extent.end; at += kZoneBytes) {
    if (!zones_.empty() && zones_.back() == at) continue;
    zones_.push_back(at);
    ++file_->zones_[at].readers;
  }
  const Extent ahead = file_->streak_.add(extent);
  const bool is_bulk = extent.bytes() > kLongRun && file_->streak_.lead() >= kHugePage;
  lock.unlock();
  if (to_stay && is_bulk && extent.end <= file_->size_ && file_->is_cold(extent)) {
    fetch_huge_pages(file_->descriptor_, extent);
  }
  file_->bring(extent, to_stay);
  file_->bring(ahead, to_stay);
}

ReadAhead::Reader::~Reader() {
  ReadAhead& file = *file_;
  const std::scoped_lock lock(file.mutex_);
  for (const Index at : zones_) {
    const auto zone = file.zones_.find(at);
    if (--zone->second.readers > 0) continue;
    for (const Extent extent : zone->second.overdue) drop_pages(file.descriptor_, extent);
    file.zones_.erase(zone);
  }
  // What was fetched ahead must wait for its readers. A page still on its way looks absent and is
  // borrowed again, so the margin is several leads.
  while (file.borrowed_bytes_ > 4 * file.streak_.lead()) {
    file.borrowed_bytes_ -= file.borrowed_.front().bytes();
    file.give_back(file.borrowed_.front());
    file.borrowed_.pop_front();
  }
}

}  // namespace headrace
