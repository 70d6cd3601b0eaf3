#pragma once

#include <bitset>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/format/zarr/scheme.hpp"

namespace headrace::zarr {

/// Does what the key `missing` asks about chunks that are not stored. Writers leave out a chunk
/// that holds only the fill value, and nothing tells that from one that was lost.
class MissingChunks {
 public:
  MissingChunks(const Scheme& scheme, std::string path, std::optional<std::string> policy);

  /// From any thread, and as often as the chunk is read.
  void note(const ChunkIndex& index);
  /// If a warning is wanted, calls `look` for every chunk, which is to note those that are missing.
  void review(const std::function<void(const ChunkIndex&)>& look);
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  static constexpr Index kPageChunks = 512;

  [[nodiscard]] std::string name_of(const ChunkIndex& index) const;

  const Scheme* scheme_;
  std::string path_;
  std::optional<std::string> policy_;
  Shape grid_;

  mutable std::mutex mutex_;
  std::unordered_map<Index, std::bitset<kPageChunks>> pages_;  // a bit for each, in C order
  std::optional<ChunkIndex> first_;
  bool is_uncounted_ = false;
};

}  // namespace headrace::zarr
