#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "core/format/file.hpp"
#include "core/format/tiff/handle.hpp"

namespace headrace::tiff {

/// One thread's way to the header and the directories of a file.
class Source {
 public:
  /// Throws unless the file begins as a TIFF does.
  explicit Source(const File& file);

  [[nodiscard]] const File& file() const { return *file_; }
  [[nodiscard]] std::endian byte_order() const { return byte_order_; }
  [[nodiscard]] bool is_bigtiff() const { return word_ == 8; }
  [[nodiscard]] Index first_directory() { return number(word_, word_); }

  /// The file as if `directory` were its first. To reach it otherwise, libtiff walks the chain.
  [[nodiscard]] Medium beginning_at(Index directory);

  // libtiff hides a tag that is repeated, or that the page's codec has no use for. tifffile writes
  // both, so these look at the directory themselves.
  struct Entry {
    Index type = 0;
    Index count = 0;
    Index offset = 0;  // of its values
  };
  [[nodiscard]] std::vector<Entry> entries(Index directory, std::uint16_t tag);
  [[nodiscard]] std::vector<std::string> texts(Index directory, std::uint16_t tag);
  [[nodiscard]] Index integer(Index directory, std::uint16_t tag, Index otherwise);
  /// One of an entry's integers.
  [[nodiscard]] Index item(const Entry& entry, Index index);

  /// Throws unless the file has these bytes.
  void require(Index offset, Index bytes) const;

 private:
  void read(Index offset, Bytes to);
  Index number(Index offset, Index bytes);
  [[nodiscard]] Index number_in(ConstBytes bytes) const;

  const File* file_;
  std::endian byte_order_ = std::endian::little;
  Index word_ = 4;  // the bytes of an offset
  Index allowance_;
  std::string window_;  // libtiff reads a few bytes at a time
  Index window_offset_ = 0;
};

}  // namespace headrace::tiff
