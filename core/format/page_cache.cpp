#include "core/format/page_cache.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/cgroup.hpp"

namespace headrace {
namespace {

/// A control group is charged for the pages that it brings into the cache.
Index machine_memory() { return within_memory_limit(sysconf(_SC_PHYS_PAGES) * page_bytes()); }

}  // namespace

Index page_bytes() {
  static const Index kPage = sysconf(_SC_PAGESIZE);
  return kPage;
}

// Only such files have seals. fstatfs would tell too, but on NFS it asks the server.
bool lives_in_memory(int descriptor) { return fcntl(descriptor, F_GET_SEALS) >= 0; }

void fetch_pages(int descriptor, Extent extent) {
  // The disk is quicker with long requests, but the kernel silently cuts each to the device's
  // read-ahead. Short ones then make up for that.
  constexpr Index kLong = 4 * kMiB;
  constexpr Index kShort = 128 * kKiB;
  const Extent pages = extent.widened(page_bytes());
  const auto request = [&](Index step) {
    for (Index at = pages.begin; at < pages.end; at += step) {
      posix_fadvise(descriptor, at, std::min(step, pages.end - at), POSIX_FADV_WILLNEED);
    }
  };
  request(kLong);
  if (pages.bytes() > kShort) request(kShort);
}

// Only a fault asks for them.
void fetch_huge_pages(int descriptor, Extent extent) {
  const Extent pages = extent.widened(kHugePage);
  void* const start = mmap(nullptr, pages.bytes(), PROT_READ, MAP_SHARED, descriptor, pages.begin);
  if (start == MAP_FAILED) return;
  madvise(start, pages.bytes(), MADV_HUGEPAGE);
  for (Index at = 0; at < pages.bytes(); at += kHugePage) {
    madvise(static_cast<std::byte*>(start) + at, page_bytes(), MADV_POPULATE_READ);
  }
  munmap(start, pages.bytes());
}

void drop_pages(int descriptor, Extent extent) {
  if (extent.bytes() > 0)
    posix_fadvise(descriptor, extent.begin, extent.bytes(), POSIX_FADV_DONTNEED);
}

CacheShare& CacheShare::of_inputs() {
  static CacheShare share(machine_memory());
  return share;
}

CacheShare& CacheShare::of_outputs() {
  static CacheShare share(machine_memory());
  return share;
}

bool CacheShare::admit(Index file_size, Index bytes, Clock::time_point now) {
  const Index share = memory_ / 8;
  if (file_size > share) return false;
  if (now - last_use_.exchange(now) > kPause) used_ = 0;
  return (used_ += bytes) <= share;
}

}  // namespace headrace
