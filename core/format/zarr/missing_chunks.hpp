#pragma once

#include <bitset>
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
};

}  // namespace headrace::zarr
