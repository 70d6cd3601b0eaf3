#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/format/tiff/series.hpp"

namespace headrace::tiff {

/// One array of a file, and the pages that hold it.
struct Stack {
  Series series;
  std::vector<Page> pages;  // all of one geometry
  Placement placement;

  [[nodiscard]] const Geometry& geometry() const { return pages.front().form->geometry; }
};

/// The arrays of a file. They are numbered as tifffile's series are, and the smaller levels of
/// pyramids follow.
class Catalog {
 public:
  /// `wanted` is the key `series`.
  Catalog(Contents& contents, std::optional<Index> wanted);

  /// "OME", "ImageJ", or nothing.
  [[nodiscard]] const std::string& flavour() const { return flavour_; }
  [[nodiscard]] Index series_count() const { return top_count_; }
  [[nodiscard]] Index level_count() const;
  [[nodiscard]] std::vector<std::string> warnings() const;

  [[nodiscard]] Stack wanted() const;

 private:
  void read_description();
  [[nodiscard]] bool is_one_stack() const;
  [[nodiscard]] Index subdirectories(const Series& series) const;
  [[nodiscard]] Stack stack(Series series, std::optional<Index> sub) const;

  Contents* contents_;
  std::optional<Index> wanted_;
  std::string flavour_;
  std::vector<Series> series_;
  Index top_count_ = 0;
  bool has_unfit_description_ = false;
};

}  // namespace headrace::tiff
