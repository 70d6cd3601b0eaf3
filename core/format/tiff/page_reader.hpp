#pragma once

#include <optional>

#include "core/format/tiff/contents.hpp"

namespace headrace::tiff {

/// One thread's way to the pixels of pages of one geometry.
class PageReader {
 public:
  /// The bytes of its buffers.
  struct Needs {
    Index stored = 0;  // the largest compressed piece
    Index packed = 0;  // what one read takes before it is unpacked
    Index row = 0;     // for the floating-point predictor

    [[nodiscard]] Index workspace_bytes() const {
      return Workspace::room_for(stored) + Workspace::room_for(packed) + Workspace::room_for(row);
    }
  };

  /// `fill` is one element, for pieces that were never written.
  PageReader(const File& file, std::endian byte_order, ConstBytes fill, const Needs& needs,
             Workspace workspace);

  /// `number` names the page in messages.
  void turn_to(const Page& page, Index number);
  void read_tile(Index piece, Bytes to);
  /// As many as `to` holds, or as are left. Compressed strips must lie within it whole.
  void read_rows(Index plane, Index first, Bytes to);

 private:
  /// The offsets or the lengths of a page's pieces. libtiff would hold all of them, in each thread.
  class Table {
   public:
    Table(const File& file, Index directory, std::uint16_t of_tiles, std::uint16_t of_strips);
    Index operator[](Index piece) { return source_.item(entry_, piece); }

   private:
    Source source_;
    Source::Entry entry_;
  };

  Directory& directory();
  Extent extent(Index piece);
  /// Reads `rows` rows of a piece, after `skipped`. `to` may have room for more.
  void read(Index piece, Index skipped, Index rows, Bytes to);
  /// Returns whether the bytes of each sample were swapped.
  bool decompress(Index piece, Bytes stored, Index bytes, Bytes to);

  const File* file_;
  std::endian byte_order_;
  ConstBytes fill_;
  Bytes stored_;
  Bytes packed_;
  Bytes row_;
  const Page* page_ = nullptr;
  Index number_ = 0;
  // Of the page, once they are needed.
  std::optional<Table> offsets_;
  std::optional<Table> lengths_;
  std::optional<Source> source_;
  std::optional<Directory> directory_;
};

}  // namespace headrace::tiff
