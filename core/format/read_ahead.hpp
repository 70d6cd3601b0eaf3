#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "core/format/direct_reader.hpp"
#include "core/format/page_cache.hpp"
#include "core/format/residency.hpp"

namespace headrace {

/// Takes the place of the kernel's read-ahead for one file, so that it is known which pages the
/// readers brought into the cache. Those beyond the `CacheShare` are only borrowed, and are
/// dropped behind the readers. Pages that were cached already are left alone.
class ReadAhead {
 public:
  /// Nothing that its thread needs is dropped while this lives.
  class Reader {
   public:
    explicit Reader(ReadAhead& file) : file_(&file) {}
    Reader(const Reader&) = delete;
    Reader& operator=(const Reader&) = delete;
    ~Reader();

    /// Starts bringing in an extent that is about to be read.
    void need(Extent extent);

   private:
    ReadAhead* file_;
    std::vector<Index> zones_;
  };

  ReadAhead(int descriptor, Index file_size, bool is_owner, CacheShare& share);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  /// Reads a long run past the cache, if that lacks it and would not keep it. Otherwise false.
  [[nodiscard]] bool read_directly(Index offset, Bytes to);

  /// These two come before the first read.
  void resize(Index file_size) { size_ = file_size; }
  void expect_reuse() { is_reused_ = true; }

 private:
  /// Recent reads that lie close together, in whatever order the threads made them.
  struct Streak {
    Extent hull;
    Index bytes = 0;
    Index fetched_to = 0;

    [[nodiscard]] Index lead() const;
    /// Returns what to fetch besides, which may be empty.
    Extent add(Extent extent);
  };

  /// A part of the file that is being read.
  struct Zone {
    int readers = 0;
    std::vector<Extent> overdue;  // to be dropped when they have left
  };

  [[nodiscard]] bool may_stay(Index bytes);
  [[nodiscard]] bool is_cold(Extent extent);
  void bring(Extent extent, bool to_stay);
  void give_back(Extent extent);

  int descriptor_;
  Index size_;
  CacheShare* share_;
  Residency residency_;
  DirectReader direct_;

  std::mutex mutex_;
  Index requested_ = 0;
  bool is_reused_ = false;
  Streak streak_;
  std::deque<Extent> borrowed_;
  Index borrowed_bytes_ = 0;
  std::map<Index, Zone> zones_;  // by where they begin
};

}  // namespace headrace
