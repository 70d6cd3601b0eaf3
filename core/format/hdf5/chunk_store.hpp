#pragma once

#include <memory>

#include "core/format/chunked_array.hpp"
#include "core/format/codec/chain.hpp"
#include "core/format/hdf5/container.hpp"

namespace headrace::hdf5 {

/// Under the lock, libhdf5 only says where a chunk lies. It is moved and coded outside.
class IndexedChunks final : public ChunkStore {
 public:
  struct Settings {
    Shape extents;  // of the dataset; the array may reach further
    Shape chunks;
    bool has_plain_edges = false;  // chunks that cross the extents skip the filters
    bool refuses_unwritten = false;
  };

  IndexedChunks(Object dataset, CodecChain codecs, Settings settings);

  [[nodiscard]] Index workspace_bytes() const override { return codecs_.workspace_bytes(); }
  std::unique_ptr<Access> access(Workspace workspace) override;

  /// Lets the file close. Any later store fails.
  void release();

 private:
  class Visit;

  Object dataset_;
  std::shared_ptr<const File> file_;
  CodecChain codecs_;
  Settings settings_;
};

}  // namespace headrace::hdf5
