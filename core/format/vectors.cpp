// The files of the big-ann benchmarks: the numbers of rows and of columns, each a little-endian
// uint32, and then the rows. Only the extension tells the dtype.
#include "core/format/vectors.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/endian/conversion.hpp>

#include "core/format/dense.hpp"

namespace headrace {
namespace {

constexpr Index kHeaderBytes = 8;

struct Variant {
  std::string_view extension;
  DType dtype;
};
constexpr auto kVariants = std::to_array<Variant>({{".fbin", DType::float32},
                                                   {".ibin", DType::int32},
                                                   {".u8bin", DType::uint8},
                                                   {".i8bin", DType::int8}});

DType dtype_of(const std::string& path) {
  return std::ranges::find_if(kVariants,
                              [&](const Variant& variant) {
                                return boost::algorithm::iends_with(path, variant.extension);
                              })
      ->dtype;
}

Shape read_shape(const File& file) {
  const std::string header = file.read(0, kHeaderBytes);
  if (std::ssize(header) < kHeaderBytes) {
    throw Error(ErrorKind::input, "{} is truncated: it has {} bytes, and its header alone needs {}",
                file.path().string(), file.size(), kHeaderBytes);
  }
  const auto* bytes = reinterpret_cast<const unsigned char*>(header.data());
  return {boost::endian::load_little_u32(bytes), boost::endian::load_little_u32(bytes + 4)};
}

/// Two kinds of file with these extensions are common, and disagree with their headers.
std::string advice(const Dense& dense, Index data_bytes) {
  const Index needed = dense.layout().bytes();
  const Index columns = dense.shape[1];
  if (size_of(dense.encoding.dtype) == 4 && data_bytes == 2 * needed) {
    return fmt::format(
        ". If it is ground truth, give it offset: 8 and shape: [2, {}, {}]; its [0] are the "
        "indices with dtype: int32, and its [1] the distances with dtype: float32",
        dense.shape[0], columns);
  }
  if (data_bytes == 0 || data_bytes > needed) return "";
  if (data_bytes % (columns * size_of(dense.encoding.dtype)) != 0) return "";
  return fmt::format(
      ". If it was cropped on purpose, give it offset: 8, dtype: {} and shape: [-1, {}]",
      name_of(dense.encoding.dtype), columns);
}

Input open_vectors(const Files& files, const InputSpec& spec) {
  const std::shared_ptr<File> file = files.open(spec.path);
  const Dense dense{{dtype_of(spec.path)}, read_shape(*file)};
  check_shape_of(*file, dense.shape, ErrorKind::input);
  if (const Index needed = kHeaderBytes + dense.layout().bytes(); file->size() != needed) {
    throw Error(ErrorKind::input, "{} is {}: it has {} bytes, and {} needs {}{}", spec.path,
                file->size() < needed ? "truncated" : "longer than its header says", file->size(),
                dense.summary(), needed, advice(dense, file->size() - kHeaderBytes));
  }
  return dense.input(files, file, kHeaderBytes, "vectors");
}

}  // namespace

Format vectors_format() {
  Format format{.name = "vectors", .title = "a vector file", .open = open_vectors};
  for (const Variant& variant : kVariants) format.extensions.push_back(variant.extension);
  return format;
}

}  // namespace headrace
