#include "core/format/tiff/catalog.hpp"

#include <algorithm>
#include <utility>

#include "core/format/dense.hpp"
#include "core/format/tiff/flavours.hpp"

namespace headrace::tiff {
namespace {

/// MetaMorph's STK has one directory, and an entry in this tag for each plane.
std::vector<Series> metamorph_series(Contents& contents) {
  constexpr std::uint16_t kPlaneTag = 33629;
  const auto planes = contents.source().entries(contents[0].directory, kPlaneTag);
  if (planes.empty() || planes.front().count <= contents.count()) return {};
  return {stack_of(contents.geometry(0), {0}, {planes.front().count}, "I")};
}

}  // namespace

Catalog::Catalog(Contents& contents, std::optional<Index> wanted)
    : contents_(&contents), wanted_(wanted) {
  read_description();
  if (series_.empty()) series_ = metamorph_series(contents);
  const bool is_plain = series_.empty() || is_one_stack();
  if (is_plain) series_ = plain_series(contents);
  const bool lists_its_images = flavour_ == "OME" && !is_plain;
  top_count_ =
      lists_its_images ? std::ssize(series_) : set_levels_last(contents, series_, !is_plain);
}

void Catalog::read_description() {
  const std::vector<std::string> texts = contents_->descriptions(0);
  const auto imagej = std::ranges::find_if(texts, is_imagej);
  if (std::ranges::any_of(texts, is_shaped)) {
    series_ = shaped_series(*contents_);
  } else if (!texts.empty() && is_ome(texts.front())) {
    series_ = ome_series(*contents_, texts.front(), wanted_.has_value());
    flavour_ = "OME";
  } else if (imagej != texts.end()) {
    series_ = imagej_series(*contents_, *imagej);
    flavour_ = "ImageJ";
  } else {
    return;
  }
  has_unfit_description_ = series_.empty();
}

// To tifffile, each call that added pages to a file made a series.
bool Catalog::is_one_stack() const {
  if (!flavour_.empty() || series_.size() == 1) return false;
  const Geometry& geometry = contents_->geometry(0);
  Index elements = 0;
  for (const Series& series : series_) {
    if (contents_->geometry(series.pages.front()) != geometry) return false;
    elements = std::min(elements + volume(series.shape), kMaxElements);
  }
  const Index page_elements = volume(geometry.shape());
  const bool has_truncated = elements / page_elements != contents_->count();
  const bool picks_a_stack = wanted_ && std::ssize(series_) < contents_->count();
  return !has_truncated && !picks_a_stack;
}

Index Catalog::subdirectories(const Series& series) const {
  return (*contents_)[series.pages.front()].form->subdirectories;
}

Index Catalog::level_count() const {
  Index count = std::ssize(series_) - top_count_;
  for (const Series& series : series_) count += subdirectories(series);
  return count;
}

std::vector<std::string> Catalog::warnings() const {
  if (wanted_) return {};
  std::vector<std::string> warnings;
  if (has_unfit_description_) {
    warnings.push_back(
        fmt::format("{}: its description does not fit its pages, which are read as they lie",
                    contents_->path()));
  }
  if (std::any_of(series_.begin() + 1, series_.end(), [&](const Series& other) {
        return !(*contents_)[other.pages.front()].form->is_reduced;
      })) {
    warnings.push_back(fmt::format("{} holds {} series, and the first is read; `series` picks one",
                                   contents_->path(), series_.size()));
  }
  return warnings;
}

Stack Catalog::wanted() const {
  const Index number = wanted_.value_or(0);
  if (number >= 0 && number < std::ssize(series_)) return stack(series_[number], std::nullopt);
  Index sub = number - std::ssize(series_);
  for (const Series& series : series_) {
    if (sub >= 0 && sub < subdirectories(series)) return stack(series, sub);
    sub -= subdirectories(series);
  }
  throw Error(ErrorKind::invalid, "{} has no series {}: they go from 0 to {}", contents_->path(),
              number, top_count_ + level_count() - 1);
}

Stack Catalog::stack(Series series, std::optional<Index> sub) const {
  check_shape_of(*contents_->file(), series.shape, ErrorKind::input);
  std::vector<Page> pages;
  for (const Index number : series.pages) {
    const Form& form =
        *pages.emplace_back(sub ? contents_->subpage(number, *sub) : (*contents_)[number]).form;
    const Geometry& first = pages.front().form->geometry;
    if (!form.problem.empty()) {
      throw Error(ErrorKind::input, "{}: page {} has {}, which Headrace does not read",
                  contents_->path(), number, form.problem);
    }
    if (form.geometry == first) continue;
    throw Error(ErrorKind::input,
                "{}: page {} is {} {}, and is not stored as page {} of the same series is, {} {}",
                contents_->path(), number, name_of(form.geometry.dtype),
                to_string(form.geometry.shape()), series.pages.front(), name_of(first.dtype),
                to_string(first.shape()));
  }
  const Geometry& geometry = pages.front().form->geometry;
  if (sub) {
    const Placement above = *Placement::of(series.shape, contents_->geometry(series.pages.front()));
    series.shape = above.spread(geometry.extents, series.shape);
    series.metadata.attributes.clear();  // they give the scale of the largest level
    if (!Placement::of(series.shape, geometry) ||
        geometry.axes() != contents_->geometry(series.pages.front()).axes()) {
      series = stack_of(geometry, series.pages, {std::ssize(pages)}, "I");
    }
    check_shape_of(*contents_->file(), series.shape, ErrorKind::input);
  }
  Placement placement = *Placement::of(series.shape, geometry);
  return {std::move(series), std::move(pages), std::move(placement)};
}

}  // namespace headrace::tiff
