#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/metadata.hpp"
#include "core/format/tiff/contents.hpp"

namespace headrace::tiff {

/// Pages that make one array.
struct Series {
  /// Their numbers, in C order. One page stands for all, if the shape holds more than it does.
  std::vector<Index> pages;
  Shape shape;
  std::string axes;   // a letter of tifffile's for each; Q is unknown
  Metadata metadata;  // its names, if any, go before `axes`
};

/// Each letter by itself, and no name for Q.
std::vector<std::string> names_of(std::string_view axes);

/// Pages along `outer` axes, less those of extent 1.
Series stack_of(const Geometry& geometry, std::vector<Index> pages, const Shape& outer,
                std::string_view outer_axes);
/// The pages from `first` on, in a stack for each geometry.
std::vector<Series> plain_series(const Contents& contents, Index first = 0);

/// The pages of `count` images from page `first` on, as a description promises them. Nothing if the
/// description came along when one page was copied out of a stack. Throws if pages are lost.
std::optional<std::vector<Index>> promised_pages(const Contents& contents, Index first,
                                                 Index count);

/// Moves the smaller levels of pyramids behind the other series, and returns how many those are.
Index set_levels_last(const Contents& contents, std::vector<Series>& series, bool only_if_marked);

}  // namespace headrace::tiff
