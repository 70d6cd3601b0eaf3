#include "core/format/tiff/contents.hpp"

#include <algorithm>
#include <utility>

#include "core/format/tiff/resolution.hpp"

namespace headrace::tiff {
namespace {

/// Before compression. Tiles are whole at an edge, and the last strip of a plane is not.
Index piece_bytes(const Form& form, Index number) {
  const Geometry& geometry = form.geometry;
  Index rows = form.piece()[depth] * form.piece()[row];
  if (!geometry.tile) {
    const Index first = number % ceil_div(geometry.extents[row], rows) * rows;
    rows = std::min(rows, geometry.extents[row] - first);
  }
  return rows * geometry.stored_row_bytes();
}

}  // namespace

Contents::Contents(std::shared_ptr<File> file) : file_(std::move(file)), source_(*file_) {
  const Index first = source_.first_directory();
  if (first == 0) throw Error(ErrorKind::input, "{} has no pages", path());
  Directory directory(source_, first, 0, Directory::Tables::read);
  resolution_ = resolution_of(directory);
  do {
    pages_.push_back(survey(directory));
  } while (directory.advance());
}

std::vector<std::string> Contents::descriptions(Index number) {
  return source_.texts(pages_[number].directory, TIFFTAG_IMAGEDESCRIPTION);
}

Page Contents::subpage(Index number, Index sub) {
  const std::vector<Index> offsets =
      Directory(source_, pages_[number].directory, number, Directory::Tables::skipped)
          .subdirectories();
  if (sub >= std::ssize(offsets)) {
    throw Error(ErrorKind::input, "{}: page {} lacks SubIFD {}", path(), number, sub);
  }
  Directory directory(source_, offsets[sub], number, Directory::Tables::read);
  return survey(directory);
}

Page Contents::survey(Directory& directory) {
  const Form& form = *forms_.insert(directory.form()).first;
  Page page{.form = &form, .directory = directory.offset()};
  if (!form.problem.empty()) return page;

  const Index pieces = form.geometry.piece_count(form.piece());
  page.is_one_run = pieces == 1 || (!form.is_compressed() && !form.geometry.tile);
  Index end = page.offset = directory.extent(0).offset;
  for (Index piece = 0; piece < pieces; ++piece) {
    const auto [offset, bytes] = directory.extent(piece);
    const Index needed = form.is_compressed() ? bytes : piece_bytes(form, piece);
    if (bytes == 0) {
      ++page.empty_pieces;
    } else if (offset == 0 || bytes < needed) {
      throw damaged_piece(*file_, form, directory.page(), piece,
                          offset == 0
                              ? "it has no offset"
                              : fmt::format("it has {} bytes, and needs {}", bytes, needed));
    }
    page.is_one_run = page.is_one_run && bytes > 0 && offset == end;
    page.largest = std::max(page.largest, bytes);
    if (bytes > 0) end = offset + needed;
  }
  return page;
}

Error damaged_piece(const File& file, const Form& form, Index page, Index piece,
                    std::string_view cause) {
  return {ErrorKind::input,
          "{}: {} {} of page {} is damaged: {}",
          file.path().string(),
          form.geometry.tile ? "tile" : "strip",
          piece,
          page,
          cause};
}

}  // namespace headrace::tiff
