#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/format/files.hpp"
#include "core/format/zarr/scheme.hpp"

namespace headrace::zarr {

/// The chunks of a new array. Those of a shard go to its file as they come, from any thread, and
/// the index follows the last.
class Writer final : public ChunkStore, public std::enable_shared_from_this<Writer> {
 public:
  static Layout layout_of(const Scheme& scheme);

  /// Messages call the folder `shown`.
  Writer(const Files& files, Folder folder, Scheme scheme, std::filesystem::path shown);

  [[nodiscard]] std::shared_ptr<Array> array();
  /// Throws if a shard was begun and not ended.
  void check_complete() const;

  [[nodiscard]] Index workspace_bytes() const override;
  std::unique_ptr<Access> access(Workspace workspace) override;

 private:
  class Cursor;

  struct Shard {
    std::vector<std::uint64_t> index;
    Index awaited = 0;  // chunks
    Index bytes = 0;
  };

  void append(const File& file, const std::string& key, const Shape& corner, ConstBytes chunk);

  const Files* files_;
  Folder folder_;
  Scheme scheme_;
  std::filesystem::path shown_;

  mutable std::mutex mutex_;
  std::map<std::string, Shard> begun_;  // by key
};

}  // namespace headrace::zarr
