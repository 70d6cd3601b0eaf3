#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>

#include "core/array/box.hpp"
#include "core/array/dtype.hpp"

namespace headrace::tiff {

/// libtiff reads no longer chain.
inline constexpr Index kMaxPages = Index{1} << 20;

/// A number for each axis of a page, from the outermost. Samples come first if they lie in separate
/// planes, and last if not.
enum PageAxis : std::uint8_t { plane, depth, row, column, sample };
using PageIndex = std::array<Index, 5>;

/// What the pages of one array have in common.
struct Geometry {
  DType dtype{};
  Index bits = 0;  // of a stored sample; fewer than the dtype has where they are packed
  PageIndex extents{1, 1, 1, 1, 1};
  std::optional<PageIndex> tile;  // none for strips

  auto operator<=>(const Geometry&) const = default;

  /// As tifffile gives a page: Y and X, and any other axis that is longer than 1.
  [[nodiscard]] Shape shape() const;
  [[nodiscard]] std::string axes() const;
  [[nodiscard]] bool is_packed() const { return bits != 8 * size_of(dtype); }
  /// Of one row of a strip or tile.
  [[nodiscard]] Index row_elements() const {
    return tile.value_or(extents)[column] * extents[sample];
  }
  [[nodiscard]] Index stored_row_bytes() const { return ceil_div(row_elements() * bits, 8); }
  /// Of a page in uncompressed strips.
  [[nodiscard]] Index stored_bytes() const {
    return extents[plane] * extents[row] * stored_row_bytes();
  }
  /// Strips and tiles are both pieces, numbered in C order.
  [[nodiscard]] PageIndex piece(Index strip_rows) const;
  [[nodiscard]] Index piece_count(const PageIndex& piece) const;
  [[nodiscard]] Index piece_number(const PageIndex& piece, const PageIndex& index) const;
};

/// Which axes of an array lie within a page. The others count pages, in C order.
class Placement {
 public:
  /// Nothing unless the shape ends as a page does, give or take extents of 1.
  static std::optional<Placement> of(const Shape& shape, const Geometry& geometry);

  /// `outside`, with `within` on the axes of the page.
  [[nodiscard]] Shape spread(const PageIndex& within, Shape outside) const;
  [[nodiscard]] Shape chunks(const PageIndex& within) const {
    return spread(within, Shape(shape_.size(), 1));
  }
  /// Of the page's axes, and Q for the others.
  [[nodiscard]] std::string axes() const;
  [[nodiscard]] Index page_of(const std::vector<Index>& chunk) const;
  [[nodiscard]] PageIndex within_page(const std::vector<Index>& chunk) const;

 private:
  Shape shape_;
  std::array<std::optional<Axis>, 5> axes_;
};

/// Rows of about `bytes` in all, in a multiple of `unit`, that divide the page evenly.
Index band_rows(const Geometry& geometry, Index bytes, Index unit = 1);

}  // namespace headrace::tiff
