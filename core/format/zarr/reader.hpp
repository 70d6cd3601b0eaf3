#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/format/files.hpp"
#include "core/format/zarr/chunk_watch.hpp"
#include "core/format/zarr/missing_chunks.hpp"
#include "core/format/zarr/shard_reader.hpp"

namespace headrace::zarr {

/// The chunks of an array that exists.
class Reader final : public ChunkStore, public std::enable_shared_from_this<Reader> {
 public:
  /// `missing` is the job's key.
  Reader(const Files& files, Folder folder, Scheme scheme, const std::string& shown,
         const std::optional<std::string>& missing);

  [[nodiscard]] std::shared_ptr<Array> array();
  [[nodiscard]] std::vector<std::string> warnings() const { return missing_.warnings(); }
  /// As `Input` has it.
  void review();
  [[nodiscard]] ChunkWatch& watch() { return watch_; }

  [[nodiscard]] Index workspace_bytes() const override;
  std::unique_ptr<Access> access(Workspace workspace) override;

 private:
  class Cursor;

  const Files* files_;
  Folder folder_;
  Scheme scheme_;
  MissingChunks missing_;
  ChunkWatch watch_;
  CheckedIndexes checked_;
};

}  // namespace headrace::zarr
