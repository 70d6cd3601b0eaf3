#pragma once

#include <bit>
#include <string>

#include "core/format/chunked_array.hpp"
#include "core/format/codec/codec.hpp"
#include "core/format/output.hpp"
#include "core/format/tiff/directory.hpp"
#include "core/format/tiff/resolution.hpp"

namespace headrace::tiff {

/// The TIFF that an output will be: the header, the first directory, all the data, and then the
/// other directories. ImageJ needs that order, and it leaves uncompressed data in one run.
struct Design {
  /// Throws if TIFF cannot hold the array, or the keys disagree.
  explicit Design(NewArray array);

  [[nodiscard]] Index piece_count() const { return form.geometry.piece_count(form.piece()); }
  /// Of a whole strip or tile, before compression.
  [[nodiscard]] Index piece_bytes() const {
    return form.piece()[row] * form.geometry.stored_row_bytes();
  }
  [[nodiscard]] bool is_flat() const {
    return !codec && !form.geometry.tile && !form.geometry.is_packed();
  }
  [[nodiscard]] Chunking chunking() const {
    return {{form.geometry.dtype, std::endian::native}, shape, placement.chunks(form.piece())};
  }

  Shape shape;
  Form form;
  Placement placement;
  Index pages = 0;
  Index directories = 0;  // one for each page, except in an ImageJ stack past 4 GiB
  CodecPointer codec;     // null for none
  std::endian byte_order;
  bool is_bigtiff = false;
  std::string description;
  Resolution resolution;
  Index data_offset = 0;
};

}  // namespace headrace::tiff
