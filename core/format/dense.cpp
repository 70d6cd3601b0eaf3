#include "core/format/dense.hpp"

#include <utility>

#include "core/format/flat_array.hpp"

namespace headrace {

Dense Dense::for_output(const NewArray& array) {
  return {.encoding = {array.dtype, byte_order_of(array.spec)},
          .shape = array.shape,
          .fortran = is_fortran(array.spec.order, array.spec.path)};
}

Layout Dense::layout() const {
  return {encoding.dtype, shape, fortran ? fortran_strides(shape) : c_strides(shape)};
}

std::string Dense::summary() const {
  return fmt::format("{} {}", name_of(encoding.dtype), to_string(shape));
}

Input Dense::input(const Files& files, const std::shared_ptr<File>& file, Index data_offset,
                   std::string format, std::string version) const {
  return input_in(files, file, flat_array(file, layout(), data_offset, encoding.byte_order),
                  {.format = std::move(format),
                   .version = std::move(version),
                   .dtype = encoding.dtype,
                   .shape = shape,
                   .order = fortran ? "F" : "C",
                   .byte_order = encoding.byte_order == std::endian::big ? "big" : "little"});
}

FilePlan Dense::plan(std::string header) const {
  const Index size = std::ssize(header) + layout().bytes();
  return {.blueprint = {.layout = layout(), .least_bytes = size},
          .start = [*this, header = std::move(header), size](const std::shared_ptr<File>& file,
                                                             const auto& /*ledger*/) {
            file->write(0, header);
            file->grow(size);
            return FileWriter{flat_array(file, layout(), std::ssize(header), encoding.byte_order)};
          }};
}

std::endian byte_order_of(const OutputSpec& spec) {
  const std::string word = spec.byte_order.value_or("little");
  if (word != "little" && word != "big") {
    throw Error(ErrorKind::invalid, "{}: byte_order is little or big, not '{}'", spec.path, word);
  }
  return word == "big" ? std::endian::big : std::endian::little;
}

bool is_fortran(const std::optional<std::string>& order, const std::string& path) {
  if (order && order != "C" && order != "F") {
    throw Error(ErrorKind::invalid, "{}: order is C or F, not '{}'", path, *order);
  }
  return order == "F";
}

void check_shape_of(const File& file, const Shape& shape, ErrorKind kind) {
  try {
    check_shape(shape);
  } catch (const Error& error) {
    throw Error(kind, "{}: {}", file.path().string(), error.what());
  }
}

}  // namespace headrace
