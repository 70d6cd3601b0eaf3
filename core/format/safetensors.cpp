// A safetensors file is the header's length as a little-endian uint64, the header, and the tensors,
// each little-endian and in C order.
#include "core/format/safetensors.hpp"

#include <array>
#include <boost/endian/conversion.hpp>
#include <ranges>

#include "core/format/container.hpp"
#include "core/format/dense.hpp"
#include "core/format/safetensors_header.hpp"

namespace headrace {
namespace {

constexpr std::string_view kFormatName = "safetensors";
constexpr Index kLengthBytes = 8;
constexpr Index kMaxHeaderBytes = 100'000'000;  // as in the reference reader

std::optional<DType> dtype_spelled(std::string_view spelling) {
  using enum DType;
  static const std::map<std::string_view, DType> kAll{
      {"BOOL", boolean},  {"I8", int8},     {"I16", int16},   {"I32", int32},    {"I64", int64},
      {"U8", uint8},      {"U16", uint16},  {"U32", uint32},  {"U64", uint64},   {"F16", float16},
      {"BF16", bfloat16}, {"F32", float32}, {"F64", float64}, {"C64", complex64}};
  const auto found = kAll.find(spelling);
  return found != kAll.end() ? std::optional(found->second) : std::nullopt;
}

class Safetensors {
 public:
  Safetensors(const Files& files, const std::string& path)
      : files_(&files),
        path_(path),
        file_(files.open(path)),
        data_offset_(kLengthBytes + header_bytes()) {
    check_holds(data_offset_, "its header alone");
    header_ =
        parse_safetensors_header(file_->read(kLengthBytes, data_offset_ - kLengthBytes), path);
    if (const Index found = file_->size() - data_offset_; found != header_.data_bytes) {
      throw Error(ErrorKind::input, "{} is {}: it has {} bytes of data, and its tensors need {}",
                  path, found < header_.data_bytes ? "truncated" : "longer than its header says",
                  found, header_.data_bytes);
    }
  }

  [[nodiscard]] std::vector<std::string> names() const {
    const auto keys = std::views::keys(header_.tensors);
    return {keys.begin(), keys.end()};
  }

  [[nodiscard]] Input open(const std::string& name) const {
    const SafetensorsHeader::Tensor& tensor = find(name);
    const std::optional<DType> dtype = dtype_spelled(tensor.dtype);
    if (!dtype) {
      throw Error(ErrorKind::input, "{}::{} has the dtype {}, which Headrace does not have", path_,
                  name, tensor.dtype);
    }
    const Dense dense{{*dtype}, tensor.shape};
    check_shape_of(*file_, dense.shape, ErrorKind::input);
    if (const Index needed = dense.layout().bytes(); needed != tensor.end - tensor.begin) {
      throw Error(ErrorKind::input, "{}::{} has data_offsets {} bytes apart, but {} needs {}",
                  path_, name, tensor.end - tensor.begin, dense.summary(), needed);
    }
    Input input =
        dense.input(*files_, file_, data_offset_ + tensor.begin, std::string(kFormatName));
    for (const auto& [key, json] : header_.metadata) {
      input.description.metadata.attributes.push_back({key, json});
    }
    return input;
  }

  /// The metadata of a trained adapter can be a megabyte, too much to repeat for each tensor.
  [[nodiscard]] Listing listing() && {
    constexpr std::size_t kMostRepeatedBytes = kMiB;
    std::size_t bytes = 0;
    for (const auto& [key, json] : header_.metadata) bytes += key.size() + json.size();
    if (bytes * header_.tensors.size() > kMostRepeatedBytes) header_.metadata.clear();
    return listing_of(kFormatName, names(), [this](const auto& name) { return open(name); });
  }

 private:
  void check_holds(Index bytes, std::string_view what) const {
    if (file_->size() >= bytes) return;
    throw Error(ErrorKind::input, "{} is truncated: it has {} bytes, and {} needs {}", path_,
                file_->size(), what, bytes);
  }

  [[nodiscard]] Index header_bytes() const {
    check_holds(kLengthBytes, "the length of its header");
    std::array<unsigned char, kLengthBytes> length{};
    file_->read_data(0, std::as_writable_bytes(std::span(length)));
    const std::uint64_t bytes = boost::endian::load_little_u64(length.data());
    if (bytes <= kMaxHeaderBytes) return static_cast<Index>(bytes);
    // What a clone without Git LFS leaves in place of a model.
    if (file_->read(0, 64).starts_with("version https://git-lfs")) {
      throw Error(ErrorKind::input, "{} is only a Git LFS pointer; run `git lfs pull`", path_);
    }
    throw Error(ErrorKind::input, "{} has a safetensors header of {} bytes, past the limit of {}",
                path_, bytes, kMaxHeaderBytes);
  }

  [[nodiscard]] const SafetensorsHeader::Tensor& find(const std::string& name) const {
    auto found = header_.tensors.find(name);
    if (found == header_.tensors.end() && name.starts_with('/')) {
      found = header_.tensors.find(name.substr(1));
    }
    if (found != header_.tensors.end()) return found->second;
    throw no_such_array(path_, name, names());
  }

  const Files* files_;
  std::string path_;
  std::shared_ptr<File> file_;
  Index data_offset_;
  SafetensorsHeader header_;
};

Input open_tensor(const Files& files, const InputSpec& spec) {
  return Safetensors(files, spec.path).open(*spec.name);
}

std::optional<std::vector<std::string>> list_tensors(const Files& files, const InputSpec& spec) {
  return Safetensors(files, spec.path).names();
}

Listing describe_tensors(const Files& files, const InputSpec& spec) {
  return Safetensors(files, spec.path).listing();
}

}  // namespace

Format safetensors_format() {
  return {.name = kFormatName,
          .title = "safetensors",
          .extensions = {".safetensors"},
          .open = open_tensor,
          .list = list_tensors,
          .describe_all = describe_tensors};
}

}  // namespace headrace
