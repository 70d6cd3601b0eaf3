#pragma once

#include <string>

#include "core/array/box_copy.hpp"
#include "core/array/cells.hpp"
#include "core/device/device.hpp"
#include "core/pipeline/arena.hpp"
#include "core/pipeline/schedule.hpp"
#include "core/pipeline/transport.hpp"

namespace headrace {

/// What fits one staging buffer, where it is dense.
struct Piece {
  std::byte* on_device = nullptr;
  Shape shape;
  Strides device_strides;
  Strides strides;
  Index element_bytes = 0;
  Index number = 0;
  Index in_block = 0;  // bytes before it

  [[nodiscard]] Index bytes() const { return volume(shape) * element_bytes; }
  void upload(Stream& stream, const std::byte* buffer) const;
  void download(Stream& stream, std::byte* buffer) const;
};

/// Where a read has left its piece.
struct Arrival {
  TransferPath path = kStaged;
  const std::byte* source = nullptr;  // of the copy to the device, or null if it is in its tile
  std::string refusal;                // of the path that it was meant to take
};

/// The part of a transfer that one thread reads or writes at a time: whole chunks, as far as the
/// tile has them. Most are one piece. A chunk that is larger than a staging buffer is decoded into
/// a *crate* in ordinary memory, or encoded from one, and crosses in several pieces.
///
/// This one is staged. Each other path is a subclass, which stages whatever it cannot move.
class Block {
 public:
  struct Setting {
    const Transfer* transfer;
    Array* array;
    BoxPart part;
    Lease memory;  // at least what `coding_bytes` says for the array
    Index buffer_bytes;
  };

  explicit Block(Setting setting);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  virtual ~Block() = default;

  [[nodiscard]] const Turn& turn() const { return transfer_->turn; }
  [[nodiscard]] virtual bool has_crate() const { return crate_ != nullptr; }
  [[nodiscard]] Index piece_count() const { return pieces_.count(); }
  [[nodiscard]] Piece piece(Index number) const;

  virtual Arrival read(const Piece& piece, std::byte* buffer);
  virtual void download(const Piece& piece, Stream& stream, std::byte* buffer) const;
  virtual void write(const Piece& piece, const std::byte* buffer);
  /// Before any piece is read.
  virtual void fill_crate() { read_box(part_.box, crate_); }
  /// After every piece is written, or a registered one has crossed.
  virtual void empty_crate() { write_box(part_.box, crate_, strides_); }

 protected:
  [[nodiscard]] const Transfer& transfer() const { return *transfer_; }
  [[nodiscard]] const Array& array() const { return *array_; }
  [[nodiscard]] const Box& box() const { return part_.box; }
  [[nodiscard]] Index bytes() const {
    return volume(shape_of(part_.box)) * size_of(array_->layout().dtype);
  }
  /// Makes it one piece, before any is taken.
  void cross_whole() { pieces_ = Cells(part_.box, {}, transfer_->order, bytes()); }
  /// As much of the box as lies within the array.
  void write_box(Box box, const std::byte* from, const Strides& strides) const;

 private:
  void read_box(const Box& box, std::byte* to) const;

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
