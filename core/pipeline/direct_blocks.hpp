#pragma once

#include "core/array/plain_array.hpp"
#include "core/device/link.hpp"
#include "core/pipeline/block.hpp"

namespace headrace {

/// Where in its file a part of a load lies, if it is there as one run of the bytes that its tile
/// needs.
std::optional<Index> offset_in_file(const Transfer& load, const Array& array, const Box& part);

/// A load whose crate is the page cache: its pages are pinned, and cross in one copy.
class RegisteredBlock final : public Block {
 public:
  RegisteredBlock(Setting setting, Link& link) : Block(std::move(setting)), link_(&link) {}

  [[nodiscard]] bool has_crate() const override { return true; }
  void fill_crate() override;
  void empty_crate() override;
  Arrival read(const Piece& piece, std::byte* buffer) override;

 private:
  Link* link_;
  std::optional<Index> offset_ = offset_in_file(transfer(), array(), box());
  std::unique_ptr<PageLoan> loan_;
  Memory pinned_;
  std::string refusal_;
};

/// A load or a store of a tile that is itself in pinned memory.
class MappedBlock final : public Block {
 public:
  using Block::Block;

  Arrival read(const Piece& piece, std::byte* buffer) override;
  void write(const Piece& piece, const std::byte* buffer) override;
};

/// A load of one piece, which cuFile reads into its tile.
class CuFileBlock final : public Block {
 public:
  CuFileBlock(Setting setting, DeviceFile& file) : Block(std::move(setting)), file_(&file) {}

  Arrival read(const Piece& piece, std::byte* buffer) override;

 private:
  DeviceFile* file_;
  std::optional<Index> offset_ = offset_in_file(transfer(), array(), box());
};

}  // namespace headrace
