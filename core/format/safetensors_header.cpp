#include "core/format/safetensors_header.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <tuple>
#include <utility>

#include "core/base/error.hpp"

namespace headrace {
namespace {

using Json = nlohmann::json;
using Tensor = SafetensorsHeader::Tensor;

Error damaged(const std::string& path, std::string_view cause) {
  return {ErrorKind::input, "{} has a damaged safetensors header: {}", path, cause};
}

/// Takes the parser's events, because a tree of the whole header could take gigabytes.
class Reader final : public Json::json_sax_t {
 public:
  Reader(SafetensorsHeader& header, const std::string& path) : header_(&header), path_(&path) {}

  bool key(std::string& text) override {
    if (depth_ == 1) entry_ = text;
    if (depth_ <= 2) field_ = depth_ == 2 ? text : "";
    return true;
  }

  bool start_object(std::size_t /*size*/) override {
    if (depth_ == 1) fields_ = {};
    return descend(depth_ <= 1);
  }
  bool end_object() override {
    if (--depth_ == 1 && !in_metadata()) add_tensor();
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    std::optional<Shape>* const list = depth_ == 2 ? current_list() : nullptr;
    if (list != nullptr) list->emplace();
    return descend(list != nullptr);
  }
  bool end_array() override {
    --depth_;
    return true;
  }

  bool number_unsigned(std::uint64_t number) override {
    constexpr std::size_t kLongestList = 64;  // NumPy's and PyTorch's most dimensions
    std::optional<Shape>* const list = depth_ == 3 ? current_list() : nullptr;
    if (list == nullptr || !std::in_range<Index>(number)) return expect(false);
    (*list)->push_back(static_cast<Index>(number));
    return expect((*list)->size() <= kLongestList);
  }

  bool string(std::string& text) override {
    if (depth_ == 2 && in_metadata()) {
      header_->metadata[field_] = Json(text).dump();
    } else if (depth_ == 2 && field_ == "dtype") {
      fields_.dtype = text;
    } else {
      return expect(false);
    }
    return true;
  }

  bool null() override { return expect(depth_ == 1 && in_metadata()); }
  bool boolean(bool /*value*/) override { return expect(false); }
  bool number_integer(std::int64_t /*negative*/) override { return expect(false); }
  bool number_float(double /*number*/, const std::string& /*text*/) override {
    return expect(false);
  }
  bool binary(binary_t& /*bytes*/) override { return expect(false); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    throw damaged(*path_, fmt::format("it stops being JSON at its byte {}", position));
  }

 private:
  struct Fields {
    std::optional<std::string> dtype;
    std::optional<Shape> shape;
    std::optional<Shape> offsets;
  };

  [[nodiscard]] bool in_metadata() const { return entry_ == "__metadata__"; }

  std::optional<Shape>* current_list() {
    if (in_metadata()) return nullptr;
    if (field_ == "shape") return &fields_.shape;
    return field_ == "data_offsets" ? &fields_.offsets : nullptr;
  }

  /// As in the reference reader, a tensor's unknown fields may hold anything.
  bool expect(bool is_expected) {
    if (is_expected) return true;
    if (depth_ == 0) throw damaged(*path_, "it is not a JSON object");
    if (depth_ == 1) throw damaged(*path_, fmt::format("'{}' is not an object", entry_));
    if (!in_metadata() && field_ != "dtype" && current_list() == nullptr) return true;
    throw damaged(*path_, fmt::format("the {} of '{}' is not valid", field_, entry_));
  }

  bool descend(bool is_expected) {
    constexpr int kDeepest = 64;
    expect(is_expected);
    if (++depth_ <= kDeepest) return true;
    throw damaged(*path_, fmt::format("it is nested past the limit of {} levels", kDeepest));
  }

  void add_tensor() {
    auto& [dtype, shape, offsets] = fields_;
    if (!dtype || !shape || !offsets || offsets->size() != 2 ||
        offsets->front() > offsets->back()) {
      throw damaged(*path_,
                    fmt::format("'{}' needs a dtype, a shape and two rising data_offsets", entry_));
    }
    Tensor tensor{std::move(*dtype), std::move(*shape), offsets->front(), offsets->back()};
    if (header_->tensors.emplace(entry_, std::move(tensor)).second) return;
    throw damaged(*path_, fmt::format("it has two tensors named '{}'", entry_));
  }

  SafetensorsHeader* header_;
  const std::string* path_;
  int depth_ = 0;
  std::string entry_;  // the key at depth 1
  std::string field_;  // and at depth 2
  Fields fields_;
};

Index covered_bytes(const SafetensorsHeader& header, const std::string& path) {
  std::vector<std::tuple<Index, Index, std::string_view>> ranges;
  ranges.reserve(header.tensors.size());
  for (const auto& [name, tensor] : header.tensors) {
    ranges.emplace_back(tensor.begin, tensor.end, name);
  }
  std::ranges::sort(ranges);
  Index covered = 0;
  for (const auto& [begin, end, name] : ranges) {
    if (begin != covered) {
      throw damaged(path, fmt::format("the data_offsets of '{}' begin at {}, and not at {}, where "
                                      "those before it end",
                                      name, begin, covered));
    }
    covered = end;
  }
  return covered;
}

}  // namespace

SafetensorsHeader parse_safetensors_header(std::string_view text, const std::string& path) {
  SafetensorsHeader header;
  Reader reader(header, path);
  Json::sax_parse(text, &reader);
  header.data_bytes = covered_bytes(header, path);
  return header;
}

}  // namespace headrace
