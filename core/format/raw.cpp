#include "core/format/raw.hpp"

#include <algorithm>
#include <utility>

#include "core/format/dense.hpp"

namespace headrace {
namespace {

constexpr Index kAsManyAsFit = -1;

std::string describe_data(const File& file, Index offset) {
  const std::string after = offset > 0 ? fmt::format(" after the offset of {}", offset) : "";
  return fmt::format("{} has {} bytes{}", file.path().string(), file.size() - offset, after);
}

/// Replaces the one extent of -1, if there is one.
void infer_extent(Dense& dense, const File& file, Index offset) {
  const auto unknown = std::ranges::find(dense.shape, kAsManyAsFit);
  if (unknown == dense.shape.end()) return;
  if (std::ranges::count(dense.shape, kAsManyAsFit) > 1 || std::ranges::count(dense.shape, 0) > 0) {
    throw Error(ErrorKind::invalid, "{}: the -1 in the shape {} could stand for several extents",
                file.path().string(), to_string(dense.shape));
  }

  const std::string stated = dense.summary();
  *unknown = 1;
  check_shape_of(file, dense.shape, ErrorKind::invalid);
  const Index unit = dense.layout().bytes();
  const Index bytes = file.size() - offset;
  if (bytes % unit != 0) {
    throw Error(ErrorKind::input, "{}, but {} needs a multiple of {}: {} are left over",
                describe_data(file, offset), stated, unit, bytes % unit);
  }
  *unknown = bytes / unit;
}

Input open_raw(const Files& files, const InputSpec& spec) {
  const std::shared_ptr<File> file = files.open(spec.path);
  if (!spec.dtype) {
    throw Error(ErrorKind::invalid,
                "{} has no .npy header; to read it as raw binary, give its dtype and shape",
                spec.path);
  }
  const Index offset = spec.offset.value_or(0);
  if (offset < 0 || offset > file->size()) {
    throw Error(ErrorKind::input, "{} has {} bytes, so the offset of {} lies outside it", spec.path,
                file->size(), offset);
  }

  Dense dense{.encoding = encoding_named(*spec.dtype),
              .shape = spec.shape.value_or(Shape{kAsManyAsFit}),
              .fortran = is_fortran(spec.order, spec.path)};
  infer_extent(dense, *file, offset);
  check_shape_of(*file, dense.shape, ErrorKind::invalid);
  if (const Index needed = dense.layout().bytes(); needed != file->size() - offset) {
    throw Error(ErrorKind::input, "{}, but {} needs {}", describe_data(*file, offset),
                dense.summary(), needed);
  }
  return dense.input(files, file, offset, "raw");
}

FilePlan plan_raw(const NewArray& array) { return Dense::for_output(array).plan(); }

}  // namespace

Format raw_format() {
  return {.name = "raw",
          .title = "raw binary",
          .extensions = {".raw", ".bin", ".dat"},
          .input_keys = {"dtype", "shape", "offset", "order"},
          .output_keys = {"order", "byte_order"},
          .open = open_raw,
          .plan_file = plan_raw};
}

}  // namespace headrace
