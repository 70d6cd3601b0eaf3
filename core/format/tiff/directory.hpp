#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/format/tiff/geometry.hpp"
#include "core/format/tiff/source.hpp"

namespace headrace::tiff {

/// How a page is stored.
struct Form {
  Geometry geometry;
  Index strip_rows = 0;
  std::uint16_t compression = COMPRESSION_NONE;
  Index predictor = PREDICTOR_NONE;
  bool has_reversed_bits = false;
  bool is_reduced = false;  // a thumbnail, or a level of a pyramid
  Index subdirectories = 0;
  std::string problem;  // why it cannot be read, which matters only if it is wanted

  auto operator<=>(const Form&) const = default;

  [[nodiscard]] bool is_compressed() const { return compression != COMPRESSION_NONE; }
  [[nodiscard]] PageIndex piece() const { return geometry.piece(strip_rows); }
};

/// Where a strip or tile lies. One of no bytes was never written.
struct Extent {
  Index offset = 0;
  Index bytes = 0;
};

/// The tags of one page, as libtiff reads them.
class Directory {
 public:
  enum class Tables : std::uint8_t { read, skipped };  // of the pieces' extents

  /// `page` is its number in messages.
  Directory(Source& source, Index offset, Index page, Tables tables);

  /// Moves along the chain, unless this is the last.
  bool advance();

  [[nodiscard]] Index offset() const;
  [[nodiscard]] Index page() const { return page_; }
  [[nodiscard]] Form form() const;
  [[nodiscard]] std::vector<Index> subdirectories() const;
  /// The value of a tag, or else its default, or else zero.
  template <class Value>
  [[nodiscard]] Value field(std::uint32_t tag) const {
    Value value{};
    TIFFGetFieldDefaulted(handle_.get(), tag, &value);
    return value;
  }

  [[nodiscard]] Extent extent(Index piece);
  /// Fills `to` in the host's byte order, and leaves any predictor to the caller. Returns what was
  /// wrong with `stored`, if anything.
  [[nodiscard]] std::string decompress(Index piece, Bytes stored, Bytes to);

 private:
  void check(bool succeeded);
  [[nodiscard]] std::string problem_with(const Form& form) const;

  Source* source_;
  Index page_;
  Handle handle_;
  bool is_decoding_ = false;
};

/// For people: "lzw".
std::string compression_name(std::uint16_t compression);

}  // namespace headrace::tiff
