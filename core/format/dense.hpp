#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/format/encoding.hpp"
#include "core/format/format.hpp"

namespace headrace {

/// Elements packed one after another, as .npy and raw files both hold them.
struct Dense {
  Encoding encoding;
  Shape shape;
  bool fortran = false;

  /// As the `order` and `byte_order` of an output ask.
  static Dense for_output(const NewArray& array);

  [[nodiscard]] Layout layout() const;
  /// "float32 (3, 4)".
  [[nodiscard]] std::string summary() const;
  [[nodiscard]] Input input(const Files& files, const std::shared_ptr<File>& file,
                            Index data_offset, std::string format, std::string version = "") const;
  /// A file of the header, and then the elements.
  [[nodiscard]] FilePlan plan(std::string header = "") const;
};

/// Reads the `byte_order` key.
std::endian byte_order_of(const OutputSpec& spec);
/// Reads the `order` key of the file at `path`.
bool is_fortran(const std::optional<std::string>& order, const std::string& path);
/// `check_shape`, with the file's name in the error.
void check_shape_of(const File& file, const Shape& shape, ErrorKind kind);

}  // namespace headrace
