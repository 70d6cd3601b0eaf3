#include "core/format/tiff/series.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace headrace::tiff {
namespace {

bool is_reduced_by(Index factor, const Series& larger, const Series& smaller) {
  for (Axis axis = 0; axis < larger.shape.size(); ++axis) {
    const bool is_spatial = larger.axes[axis] == 'Y' || larger.axes[axis] == 'X';
    const Index step = is_spatial ? factor : 1;
    const Index extent = smaller.shape[axis];
    if (extent != larger.shape[axis] / step && extent != ceil_div(larger.shape[axis], step)) {
      return false;
    }
  }
  return true;
}

bool is_next_level(const Contents& contents, const Series& larger, const Series& smaller) {
  return larger.axes == smaller.axes && larger.shape != smaller.shape &&
         contents.geometry(larger.pages.front()).dtype ==
             contents.geometry(smaller.pages.front()).dtype &&
         (is_reduced_by(2, larger, smaller) || is_reduced_by(3, larger, smaller) ||
          is_reduced_by(4, larger, smaller));
}

}  // namespace

std::vector<std::string> names_of(std::string_view axes) {
  std::vector<std::string> names;
  for (const char letter : axes) names.emplace_back(letter == 'Q' ? 0 : 1, letter);
  return names;
}

Series stack_of(const Geometry& geometry, std::vector<Index> pages, const Shape& outer,
                std::string_view outer_axes) {
  Series series{std::move(pages)};
  for (Axis axis = 0; axis < outer.size(); ++axis) {
    if (outer[axis] == 1) continue;
    series.shape.push_back(outer[axis]);
    series.axes += outer_axes[axis];
  }
  std::ranges::copy(geometry.shape(), std::back_inserter(series.shape));
  series.axes += geometry.axes();
  return series;
}

std::vector<Series> plain_series(const Contents& contents, Index first) {
  std::map<Geometry, std::size_t> places;
  std::vector<std::vector<Index>> groups;
  for (Index page = first; page < contents.count(); ++page) {
    const auto [place, is_new] = places.try_emplace(contents.geometry(page), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(page);
  }
  std::vector<Series> series;
  for (std::vector<Index>& pages : groups) {
    const Geometry& geometry = contents.geometry(pages.front());
    const Shape outer{std::ssize(pages)};
    series.push_back(stack_of(geometry, std::move(pages), outer, "I"));
  }
  return series;
}

std::optional<std::vector<Index>> promised_pages(const Contents& contents, Index first,
                                                 Index count) {
  const Index left = contents.count() - first;
  if (count <= left) {
    std::vector<Index> pages(count);
    std::iota(pages.begin(), pages.end(), first);
    return pages;
  }
  // libtiff's tools put a directory after its data. ImageJ and tifffile put the first one before.
  const Page& page = contents[first];
  if (contents.count() == 1 && page.directory > page.offset) return std::nullopt;
  if (left == 1 && page.is_flat()) return std::vector{first};
  throw Error(ErrorKind::input, "{} is incomplete: it describes {} pages, and has {}",
              contents.path(), first + count, contents.count());
}

Index set_levels_last(const Contents& contents, std::vector<Series>& series, bool only_if_marked) {
  constexpr std::size_t kMostCompared = 1000;  // since each is compared with all before it
  if (series.size() > kMostCompared) return std::ssize(series);
  std::vector<Series> tops;
  std::vector<Series> levels;
  std::vector<const Series*> smallest;  // of each pyramid so far
  for (const Series& next : series) {
    const bool may_be_level = !only_if_marked || contents[next.pages.front()].form->is_reduced;
    const auto above = std::ranges::find_if(smallest, [&](const Series* larger) {
      return may_be_level && is_next_level(contents, *larger, next);
    });
    (above == smallest.end() ? tops : levels).push_back(next);
    (above == smallest.end() ? smallest.emplace_back() : *above) = &next;
  }
  const Index count = std::ssize(tops);
  series = std::move(tops);
  std::ranges::move(levels, std::back_inserter(series));
  return count;
}

}  // namespace headrace::tiff
