#pragma once

#include "core/array/box_copy.hpp"
#include "core/array/cells.hpp"
#include "core/device/device.hpp"
#include "core/pipeline/arena.hpp"
#include "core/pipeline/schedule.hpp"

namespace headrace {

/// What fits one staging buffer, where it is dense.
struct Piece {
  std::byte* on_device = nullptr;
  Shape shape;
  Strides device_strides;
  Strides strides;
  Index element_bytes = 0;
  Index in_block = 0;  // bytes before it

  [[nodiscard]] Index bytes() const { return volume(shape) * element_bytes; }
  void upload(Stream& stream, const std::byte* buffer) const;
  void download(Stream& stream, std::byte* buffer) const;
};

/// The part of a transfer that one thread reads or writes at a time: whole chunks, as far as the
/// tile has them. Most are one piece. A chunk that is larger than a staging buffer is decoded into
/// a *crate* in ordinary memory, or encoded from one, and crosses in several pieces.
class Block {
 public:
  /// `memory` is as large as `coding_bytes` says for the array.
  Block(const Transfer& transfer, Array& array, BoxPart part, Lease memory, Index buffer_bytes);

  [[nodiscard]] const Turn& turn() const { return transfer_->turn; }
  [[nodiscard]] bool has_crate() const { return pieces_.count() > 1; }
  [[nodiscard]] Index piece_count() const { return pieces_.count(); }
  [[nodiscard]] Piece piece(Index number) const;

  void read(const Piece& piece, std::byte* buffer) const;
  void write(const Piece& piece, const std::byte* buffer) const;
  /// Before any piece is read.
  void fill_crate() const { read_all(crate_); }
  /// After every piece is written.
  void empty_crate() const { write_all(crate_); }

 private:
  void read_all(std::byte* to) const;
  void write_all(const std::byte* from) const;

  const Transfer* transfer_;  // gone once the last piece has crossed
  const Region* region_;
  Array* array_;
  BoxPart part_;
  Strides strides_;
  Cells pieces_;
  Lease memory_;
  std::byte* crate_ = nullptr;
  Workspace workspace_;
};

/// The ordinary memory that a block of this array needs.
Index coding_bytes(const Layout& layout, Index buffer_bytes);

}  // namespace headrace
