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

  /// At most `bytes` of pages, in `runs` within `hull`, have become dirty, and none is mapped.
  /// A failure is the disk's, which a later fsync will not report again.
  [[nodiscard]] std::error_code wrote(Extent hull, Index bytes, Index runs = 1);
  /// The whole file has reached the disk.
  void synced();

 private:
  struct Batch {
    Extent hull;
    Index bytes = 0;
    Index runs = 0;

    /// Short runs far apart, such as a few columns. The disk takes them far sooner once later
    /// batches have lengthened them.
    [[nodiscard]] bool is_scattered() const;
  };

  void add(const Batch& written);
  [[nodiscard]] Batch take_oldest();
  [[nodiscard]] Extent take_all();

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
