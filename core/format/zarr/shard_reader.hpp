#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>

#include "core/format/file.hpp"
#include "core/format/zarr/scheme.hpp"

namespace headrace::zarr {

/// Bytes of a file, or of a decoded copy of a shard in it.
struct Stored {
  std::shared_ptr<File> file;
  Index offset = 0;
  Index bytes = 0;
  const std::byte* decoded = nullptr;

  void read(Index at, Bytes to) const;
};

/// The long indexes whose checksums were found right lately, so that each block need not read all
/// of one. Many threads use it at once.
class CheckedIndexes {
 public:
  [[nodiscard]] bool contains(const Stored& index) const;
  void add(const Stored& index);

 private:
  using Key = std::tuple<FileId, time_t, long, Index>;
  static Key key_of(const Stored& index);

  mutable std::mutex mutex_;
  std::set<Key> keys_;
};

/// One thread's view of one shard at a time, and of one page of its index.
class ShardReader {
 public:
  static Index workspace_bytes(const Sharding& sharding);

  /// Takes its share of the workspace.
  ShardReader(const Sharding& sharding, CheckedIndexes& checked, Workspace& workspace);

  /// Whether the last `open` was for the shard of the array's element at `position`.
  [[nodiscard]] bool holds(const Shape& position) const;
  /// `shard` is nothing if it is missing.
  void open(const Shape& position, std::optional<Stored> shard);
  /// The piece that holds the element.
  [[nodiscard]] std::optional<Stored> find(const Shape& position);

 private:
  static constexpr Index kPageBytes = 16 * kKiB;

  void decode();
  void check_index();
  /// From this byte of the index to the end of its page.
  ConstBytes index_from(Index at);
  [[nodiscard]] Error damaged(std::string_view cause) const;

  const Sharding* sharding_;
  CheckedIndexes* checked_;
  Bytes page_;
  Bytes decoded_;
  Workspace workspace_;

  std::optional<ChunkIndex> cell_;
  std::optional<Stored> shard_;
  Stored index_;
  Index page_start_ = -1;
};

}  // namespace headrace::zarr
