// A .npy file is the magic, a major and a minor version byte, the header's length in little-endian,
// the header, and the elements.
#include "core/format/npy.hpp"

#include <algorithm>
#include <utility>

#include "core/format/dense.hpp"
#include "core/format/npy_header.hpp"

namespace headrace {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr Index kLengthOffset = std::ssize(kNpyMagic) + 2;
constexpr Index kMaxHeaderBytes = kMiB;
constexpr Index kDataAlignment = 64;

constexpr bool is_known_version(Index major) { return major >= 1 && major <= 3; }
constexpr Index length_bytes(Index major) { return major == 1 ? 2 : 4; }

std::string read_exactly(const File& file, Index offset, Index count) {
  std::string bytes = file.read(offset, count);
  if (std::ssize(bytes) < count) {
    throw Error(ErrorKind::input, "{} is truncated: it has {} bytes, and its header alone needs {}",
                file.path().string(), file.size(), offset + count);
  }
  return bytes;
}

Index read_number(const File& file, Index offset, Index count) {
  const std::string bytes = read_exactly(file, offset, count);
  Index number = 0;
  for (Index i = 0; i < count; ++i)
    number |= Index{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return number;
}

/// Checks the magic, and returns the major version.
Index read_version(const File& file) {
  const std::string path = file.path();
  const std::string magic = file.read(0, std::ssize(kNpyMagic));
  if (magic.starts_with("PK")) {
    throw Error(ErrorKind::input, "{} is a .npz archive, not a .npy file; unzip it first", path);
  }
  if (!kNpyMagic.starts_with(magic)) {
    throw Error(ErrorKind::input, "{} is not a .npy file: it does not begin with \\x93NUMPY", path);
  }
  const Index major = read_number(file, kLengthOffset - 2, 1);
  const Index minor = read_number(file, kLengthOffset - 1, 1);
  if (!is_known_version(major) || minor != 0) {
    throw Error(ErrorKind::input, "{} is .npy version {}.{}; Headrace reads 1.0, 2.0 and 3.0", path,
                major, minor);
  }
  return major;
}

std::string_view contents_of(std::string_view descr) {
  const std::size_t letter = descr.find_first_not_of("<>=|");
  switch (letter == std::string_view::npos ? '\0' : descr[letter]) {
    case 'S':
    case 'U':
      return "strings, which are not numeric";
    case 'O':
      return "pickled Python objects, which are not numeric";
    case 'M':
    case 'm':
      return "dates or durations, which are not numeric";
    case 'V':
      return descr.ends_with("V2")
                 ? "opaque bytes, which are not numeric; if they are bfloat16, give that as dtype"
                 : "opaque bytes, which are not numeric";
    default:
      return "elements of a kind that Headrace does not have";
  }
}

Encoding encoding_of(const NpyHeader& header, const InputSpec& spec) {
  if (const auto encoding = parse_encoding(header.descr)) return *encoding;
  // bfloat16 that NumPy has loaded and saved again has lost its mark.
  if (header.descr == "|V2" && spec.dtype) {
    const Encoding stated = encoding_named(*spec.dtype);
    if (stated.dtype == DType::bfloat16) return stated;
  }
  throw Error(ErrorKind::input, "{} has the dtype '{}': {}", spec.path, header.descr,
              contents_of(header.descr));
}

/// A key that describes raw binary is harmless only where it repeats what the header says.
void check_agreement(const InputSpec& spec, const Dense& dense, Index data_offset) {
  const auto check = [&](bool agrees, std::string_view key, const auto& actual) {
    if (agrees) return;
    throw Error(ErrorKind::invalid, "{} is a .npy file whose {} is {}; leave the key {} out",
                spec.path, key, actual, key);
  };
  const auto fits = [](Index stated, Index actual) { return stated == actual || stated == -1; };
  check(!spec.dtype || encoding_named(*spec.dtype) == dense.encoding, "dtype",
        type_string(dense.encoding));
  check(!spec.shape || std::ranges::equal(*spec.shape, dense.shape, fits), "shape",
        to_string(dense.shape));
  check(!spec.order || is_fortran(spec.order, spec.path) == dense.fortran, "order",
        dense.fortran ? "F" : "C");
  check(!spec.offset || spec.offset == data_offset, "offset", data_offset);
}

/// NumPy calls an array C-ordered whenever the two orders give the same bytes.
bool orders_differ(const Shape& shape) {
  return volume(shape) > 0 && std::ranges::count_if(shape, [](Index n) { return n > 1; }) > 1;
}

Input open_npy(const Files& files, const InputSpec& spec) {
  const std::shared_ptr<File> file = files.open(spec.path);
  const Index major = read_version(*file);
  const Index header_offset = kLengthOffset + length_bytes(major);
  const Index header_bytes = read_number(*file, kLengthOffset, length_bytes(major));
  if (header_bytes > kMaxHeaderBytes) {
    throw Error(ErrorKind::input, "{} has a .npy header of {} bytes, past the limit of {}",
                spec.path, header_bytes, size_flag(kMaxHeaderBytes));
  }
  const NpyHeader header =
      parse_npy_header(read_exactly(*file, header_offset, header_bytes), spec.path);
  const Index data_offset = header_offset + header_bytes;

  const Dense dense{encoding_of(header, spec), header.shape, header.fortran_order};
  check_shape_of(*file, dense.shape, ErrorKind::input);
  check_agreement(spec, dense, data_offset);
  // More bytes than that are fine: np.save can append several arrays, and np.load reads the first.
  if (const Index needed = data_offset + dense.layout().bytes(); file->size() < needed) {
    throw Error(ErrorKind::input, "{} is truncated: it has {} bytes, and {} needs {}", spec.path,
                file->size(), dense.summary(), needed);
  }
  return dense.input(files, file, data_offset, "npy", fmt::format("{}.0", major));
}

FilePlan plan_npy(const NewArray& array) {
  return Dense::for_output(array).plan(npy_header_for(array));
}

}  // namespace

std::string npy_header_for(const NewArray& array) {
  const OutputSpec& spec = array.spec;
  const Index major = spec.npy_version.value_or(1);
  if (!is_known_version(major)) {
    throw Error(ErrorKind::invalid, "{}: npy_version is 1, 2 or 3, not {}", spec.path, major);
  }
  const Dense dense = Dense::for_output(array);
  std::string text = print_npy_header(
      {type_string(dense.encoding), dense.fortran && orders_differ(dense.shape), dense.shape});
  const Index unpadded = kLengthOffset + length_bytes(major) + std::ssize(text) + 1;
  text.append(kDataAlignment - (unpadded % kDataAlignment), ' ').push_back('\n');

  std::string header = std::string(kNpyMagic) + static_cast<char>(major) + '\0';
  for (Index i = 0; i < length_bytes(major); ++i) {
    header += static_cast<char>(text.size() >> (8 * i));
  }
  return header + text;
}

Format npy_format() {
  return {.name = "npy",
          .title = "a .npy file",
          .extensions = {".npy"},
          .magics = {kNpyMagic},
          .input_keys = {"dtype", "shape", "offset", "order"},
          .output_keys = {"order", "byte_order", "npy_version"},
          .open = open_npy,
          .plan_file = plan_npy};
}

}  // namespace headrace
