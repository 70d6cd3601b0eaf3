#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <span>

#include "core/format/hdf5/attributes.hpp"
#include "core/format/hdf5/dimensions.hpp"
#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {
namespace {

using Json = nlohmann::json;

constexpr Index kMostBytes = 16 * kMiB;  // of one object's attributes, as stored and as JSON

Error too_large(const Object& object) {
  return {ErrorKind::input, "{} has attributes past the limit of {}", object.where(),
          size_flag(kMostBytes)};
}

class StoredAttribute {
 public:
  StoredAttribute(const Object& owner, const char* name)
      : owner_(&owner),
        handle_(owner.own(H5Aopen(*owner, name, H5P_DEFAULT))),
        type_(owner.own(H5Aget_type(*handle_))),
        shape_(shape_in(owner, *owner.own(H5Aget_space(*handle_))).value_or(Shape{0})),
        size_(static_cast<Index>(H5Tget_size(*type_))) {
    Index cells = std::max<Index>(size_, 1);  // an empty list still takes room in JSON
    for (const Index extent : shape_) {
      if (std::max<Index>(extent, 1) > kMostBytes / cells) throw too_large(owner);
      cells *= std::max<Index>(extent, 1);
    }
  }

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] bool is_text() const { return H5Tget_class(*type_) == H5T_STRING; }
  [[nodiscard]] std::optional<Encoding> encoding() const { return encoding_of(*type_); }

  [[nodiscard]] std::vector<std::string> texts() const {
    return H5Tis_variable_str(*type_) > 0 ? varying_texts() : fixed_texts();
  }

  /// A complex number gives two.
  [[nodiscard]] std::vector<Json> numbers(Encoding encoding) const {
    switch (kind_of(encoding.dtype)) {
      case Kind::boolean:
        return widened<std::int64_t>({DType::int8}, DType::int64,
                                     [](std::int64_t value) { return value != 0; });
      case Kind::signed_integer:
        return widened<std::int64_t>(encoding, DType::int64, std::identity());
      case Kind::unsigned_integer:
        return widened<std::uint64_t>(encoding, DType::uint64, std::identity());
      default:
        return widened<double>({real_dtype(encoding.dtype), encoding.byte_order}, DType::float64,
                               float_json);
    }
  }

 private:
  static Json float_json(double value) {
    if (std::isnan(value)) return "NaN";
    if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
    return value;
  }

  void read(void* to) const {
    if (volume(shape_) > 0) owner_->check(H5Aread(*handle_, *type_, to));
  }

  template <class Wide>
  [[nodiscard]] std::vector<Json> widened(Encoding from, DType to, const auto& as_json) const {
    std::vector<Wide> values(volume(shape_) * size_ / size_of(from.dtype));
    read(values.data());
    convert(from, {to, std::endian::native}, std::ssize(values), values.data());
    std::vector<Json> items;
    items.reserve(values.size());
    for (const Wide value : values) items.emplace_back(as_json(value));
    return items;
  }

  [[nodiscard]] std::vector<std::string> varying_texts() const {
    std::vector<char*> pointers(volume(shape_));
    read(static_cast<void*>(pointers.data()));
    std::vector<std::string> texts;
    for (char* pointer : pointers) {
      texts.emplace_back(pointer != nullptr ? pointer : "");
      H5free_memory(pointer);
    }
    return texts;
  }

  [[nodiscard]] std::vector<std::string> fixed_texts() const {
    std::string all(volume(shape_) * size_, '\0');
    read(all.data());
    const bool has_spaces = H5Tget_strpad(*type_) == H5T_STR_SPACEPAD;
    std::vector<std::string> texts(volume(shape_));
    for (std::size_t i = 0; i < texts.size(); ++i) {
      std::string& text = texts[i] = all.substr(i * size_, size_);
      text.resize(std::min(text.size(), text.find('\0')));
      if (has_spaces) text.resize(text.find_last_not_of(' ') + 1);
    }
    return texts;
  }

  const Object* owner_;
  Handle handle_;
  Handle type_;
  Shape shape_;
  Index size_;
};

Json nested(std::span<const Index> shape, std::vector<Json>::iterator& next) {
  if (shape.empty()) return std::move(*next++);
  Json list = Json::array();
  for (Index i = 0; i < shape.front(); ++i) list.push_back(nested(shape.subspan(1), next));
  return list;
}

std::optional<Attribute> read_attribute(const Object& object, const std::string& name,
                                        Dialect dialect) {
  const StoredAttribute stored(object, name.c_str());
  Attribute attribute{name};
  Shape shape = stored.shape();
  std::vector<Json> items;
  if (stored.is_text()) {
    for (std::string& text : stored.texts()) items.emplace_back(std::move(text));
    if (dialect == Dialect::netcdf && items.empty()) items.emplace_back("");
  } else if (const auto encoding = stored.encoding()) {
    attribute.dtype = encoding->dtype;
    items = stored.numbers(*encoding);
  } else {
    return std::nullopt;
  }
  // NetCDF keeps a single value as a list of one.
  if (dialect == Dialect::netcdf && items.size() == 1) shape.clear();
  if (attribute.dtype && kind_of(*attribute.dtype) == Kind::complex) shape.push_back(2);
  auto next = items.begin();
  attribute.json = nested(shape, next).dump(-1, ' ', false, Json::error_handler_t::replace);
  return attribute;
}

}  // namespace

std::vector<std::string> attribute_names(const Object& object) {
  using Found = std::vector<std::pair<Index, std::string>>;
  const auto collect = [](hid_t, const char* name, const H5A_info_t* info, void* to) -> herr_t {
    static_cast<Found*>(to)->emplace_back(info->corder_valid ? info->corder : 0, name);
    return H5_ITER_CONT;
  };
  Found found;
  object.check(H5Aiterate2(*object, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect, &found));
  std::ranges::sort(found);
  std::vector<std::string> names;
  for (auto& [order, name] : found) names.push_back(std::move(name));
  return names;
}

bool is_bookkeeping(std::string_view name) {
  static constexpr std::array<std::string_view, 6> kNames{"DIMENSION_LIST",      "DIMENSION_LABELS",
                                                          "REFERENCE_LIST",      "_Netcdf4Dimid",
                                                          "_Netcdf4Coordinates", "_nc3_strict"};
  return std::ranges::count(kNames, name) > 0;
}

std::vector<Attribute> read_attributes(const Object& object, Dialect dialect) {
  const bool is_dimension = is_scale(object);
  std::vector<Attribute> attributes;
  Index bytes = 0;
  for (const std::string& name : attribute_names(object)) {
    if (is_bookkeeping(name) || (is_dimension && marks_a_scale(name))) continue;
    std::optional<Attribute> attribute = read_attribute(object, name, dialect);
    if (!attribute) continue;
    bytes += std::ssize(attribute->json);
    if (bytes > kMostBytes) throw too_large(object);
    attributes.push_back(std::move(*attribute));
  }
  return attributes;
}

std::vector<std::string> read_texts(const Object& object, const char* name) {
  if (!object.has_attribute(name)) return {};
  const StoredAttribute stored(object, name);
  return stored.is_text() ? stored.texts() : std::vector<std::string>();
}

}  // namespace headrace::hdf5
