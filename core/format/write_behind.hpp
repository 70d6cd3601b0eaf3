#pragma once

#include <atomic>
#include <deque>
#include <mutex>
#include <system_error>

#include "core/format/page_cache.hpp"

namespace headrace {

/// Sends one file's dirty pages to the disk behind its writers, who wait when they are too far
/// ahead of it. Pages beyond the `CacheShare` are then dropped.
class WriteBehind {
 public:
  /// What may be unwritten when `wrote` returns: of this file, and of all the process's files.
  static constexpr Index kMostInOneFile = 384 * kMiB;
  static constexpr Index kMostInAllFiles = 1280 * kMiB;
  /// Besides that, temporaries of this size in all need never reach the disk.
  static constexpr Index kMostExempt = 1536 * kMiB;

  WriteBehind(int descriptor, CacheShare& share) : descriptor_(descriptor), share_(&share) {}
  WriteBehind(const WriteBehind&) = delete;
  WriteBehind& operator=(const WriteBehind&) = delete;
  ~WriteBehind();

  void resize(Index file_size) { size_ = file_size; }
  /// Only before the first write.
  void expect_reuse();

  /// At most `bytes` of pages within `hull` have become dirty, and none of them is mapped.
  /// A failure is the disk's, which a later fsync will not report again.
  [[nodiscard]] std::error_code wrote(Extent hull, Index bytes);
  /// The whole file has reached the disk.
  void synced();

 private:
  struct Batch {
    Extent hull;
    Index bytes = 0;
  };

  void add(Extent hull, Index bytes);
  [[nodiscard]] Batch take_oldest();

  int descriptor_;
  CacheShare* share_;
  std::atomic<Index> size_ = 0;
  Index exempt_ = 0;
  bool is_kept_for_reuse_ = false;

  std::mutex mutex_;
  std::deque<Batch> fresh_;
  std::deque<Batch> started_;
  Index unwritten_ = 0;  // in both
  bool drops_ = false;
};

}  // namespace headrace
