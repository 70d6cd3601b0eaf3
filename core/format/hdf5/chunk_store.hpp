#pragma once

#include <memory>

#include "core/format/chunked_array.hpp"
#include "core/format/codec/chain.hpp"
#include "core/format/hdf5/container.hpp"
#include "core/format/ledger.hpp"

namespace headrace::hdf5 {

/// Under the lock, libhdf5 only says where a chunk lies. It is moved and coded outside.
class IndexedChunks final : public ChunkStore {
 public:
  struct Settings {
    Shape extents;  // of the dataset; the array may reach further
    Shape chunks;
    bool has_plain_edges = false;  // chunks that cross the extents skip the filters
    bool refuses_unwritten = false;
    std::shared_ptr<Ledger> ledger;  // of an output; may be null
    Index number = 0;                // in that
  };

  IndexedChunks(Object dataset, CodecChain codecs, Settings settings);

  [[nodiscard]] Index workspace_bytes() const override { return codecs_.workspace_bytes(); }
  std::unique_ptr<Access> access(Workspace workspace) override;

  /// Gives a chunk its place again. The library finds the same one if it is asked for all in the
  /// same order, and otherwise this throws Unusable.
  void restore(const Ledger::Entry& entry);
  /// Throws unless every chunk has been stored or restored.
  void check_complete() const;
  /// Lets the file close. Any later store fails.
  void release();

 private:
  class Visit;

  /// Of a chunk, by its number in C order. Returns the offset.
  Index allocate(Index chunk, Index bytes);

  Object dataset_;
  std::shared_ptr<const File> file_;
  CodecChain codecs_;
  Settings settings_;
  Shape grid_;
  std::vector<bool> is_placed_;  // guarded by the Lock
};

}  // namespace headrace::hdf5
