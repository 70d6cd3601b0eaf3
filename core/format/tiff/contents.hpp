#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/format/metadata.hpp"
#include "core/format/tiff/directory.hpp"

namespace headrace::tiff {

/// What is kept of a directory. Its tables are not, since they grow with the file.
struct Page {
  const Form* form = nullptr;
  Index directory = 0;
  Index offset = 0;   // of its first piece
  Index largest = 0;  // the bytes of its largest piece
  std::uint32_t empty_pieces = 0;
  /// It is one piece, or uncompressed strips that follow one another: reading needs no directory.
  bool is_one_run = false;

  /// Its elements lie in the file as they do in an array.
  [[nodiscard]] bool is_flat() const {
    return is_one_run && !form->is_compressed() && !form->has_reversed_bits &&
           !form->geometry.tile && !form->geometry.is_packed();
  }
};

/// The pages of a file. Making it checks the whole chain, and that all data lies within the file.
class Contents {
 public:
  explicit Contents(std::shared_ptr<File> file);

  [[nodiscard]] const std::shared_ptr<File>& file() const { return file_; }
  [[nodiscard]] std::string path() const { return file_->path(); }
  [[nodiscard]] Source& source() { return source_; }

  [[nodiscard]] Index count() const { return std::ssize(pages_); }
  [[nodiscard]] const Page& operator[](Index number) const { return pages_[number]; }
  [[nodiscard]] const Geometry& geometry(Index number) const {
    return pages_[number].form->geometry;
  }
  [[nodiscard]] std::vector<std::string> descriptions(Index number);
  /// Of the first page.
  [[nodiscard]] const std::vector<Attribute>& resolution() const { return resolution_; }

  /// Reads one of a page's SubIFDs.
  [[nodiscard]] Page subpage(Index number, Index sub);

 private:
  Page survey(Directory& directory);

  std::shared_ptr<File> file_;
  Source source_;
  std::set<Form> forms_;
  std::vector<Page> pages_;
  std::vector<Attribute> resolution_;
};

/// "a.tif: strip 3 of page 2 is damaged: CAUSE".
Error damaged_piece(const File& file, const Form& form, Index page, Index piece,
                    std::string_view cause);

}  // namespace headrace::tiff
