#include "core/format/zarr/attributes.hpp"

#include <algorithm>
#include <cmath>

namespace headrace::zarr {
namespace {

constexpr const char* kDimensions = "_ARRAY_DIMENSIONS";
constexpr const char* kFillValue = "_FillValue";

bool has_non_finite(const Json& value) {
  bool found = false;
  for_each_leaf(value, [&](const Json& leaf) {
    found = found || (leaf.is_number_float() && !std::isfinite(leaf.get<double>()));
  });
  return found;
}

/// Python reads every number with a fraction as a float64.
Attribute attribute_of(const std::string& name, const Json& value, int version) {
  bool all_numbers = !value.is_object();
  bool any_floating = false;
  for_each_leaf(value, [&](const Json& leaf) {
    const bool is_floating = leaf.is_number_float() || (version == 3 && non_finite_in(leaf));
    all_numbers = all_numbers && (is_floating || leaf.is_number());
    any_floating = any_floating || is_floating;
  });
  const bool is_floating = (all_numbers && any_floating) || has_non_finite(value);
  return {name, to_text(quoted(value)), is_floating ? std::optional(DType::float64) : std::nullopt};
}

Json value_of(const Attribute& attribute) {
  Json value = parse_json(attribute.json);
  if (!attribute.dtype || !is_inexact(*attribute.dtype)) return value;
  for_each_leaf(value, [&](Json& leaf) {
    if (const std::optional<double> number = non_finite_in(leaf)) leaf = *number;
    // The digits that tell a float32 from its neighbours would be read as another float64.
    if (leaf.is_number() && attribute.dtype == DType::float32) leaf = leaf.get<float>();
  });
  return value;
}

Attribute fill_attribute(const Json& value, DType dtype) {
  return {kFillValue, to_text(quoted(value)), real_dtype(dtype)};
}

/// Nothing unless all of it is in base64.
std::optional<Json> without_base64(Json value) {
  bool is_encoded = !value.empty();
  for_each_leaf(value, [&](Json& leaf) {
    const std::optional<double> number = from_base64(leaf);
    is_encoded = is_encoded && number;
    leaf = number.value_or(0);
  });
  return is_encoded ? std::optional<Json>(std::in_place, value) : std::nullopt;
}

bool names_each_axis(const Json& names, std::size_t rank) {
  const auto is_name = [](const Json& name) { return name.is_string() || name.is_null(); };
  return names.is_array() && names.size() == rank && std::ranges::all_of(names, is_name);
}

/// The extent is in the name because xarray wants axes of one name to be equally long.
Json dimension_names(const Metadata& metadata, const Shape& shape, bool all_needed) {
  Json names = Json::array();
  for (Axis axis = 0; axis < shape.size(); ++axis) {
    if (!metadata.dimension_names.empty() && !metadata.dimension_names[axis].empty()) {
      names.push_back(metadata.dimension_names[axis]);
    } else {
      names.push_back(all_needed ? Json(fmt::format("dim_{}_{}", axis, shape[axis])) : Json());
    }
  }
  return names;
}

/// TensorStore opens no array in which two axes have one name.
Json made_unique(Json names) {
  for (Axis axis = names.size(); axis-- > 1;) {
    while (names[axis].is_string() && std::count(names.begin(), names.end(), names[axis]) > 1) {
      names[axis] = fmt::format("{}_{}", names[axis].get<std::string>(), axis);
    }
  }
  return names;
}

void store_fill(StoredMetadata& stored, DType dtype, int version, bool for_xarray) {
  const Json& stated = member(stored.attributes, kFillValue);
  stored.fill = element_in(stated.is_array() && stated.size() == 1 ? stated[0] : stated, dtype);
  if (!stored.fill || !for_xarray) return;
  Json value = json_of(*stored.fill, dtype);
  if (version == 3 && is_inexact(dtype)) {
    for_each_leaf(value, [](Json& leaf) { leaf = to_base64(leaf); });
  }
  stored.attributes[kFillValue] = value;
  // In version 2 the fill value says it already, and in valid JSON.
  if (has_non_finite(value)) stored.attributes.erase(kFillValue);
}

}  // namespace

Metadata parse_metadata(const Json& document, const Json& attributes, int version,
                        const Chunking& chunking) {
  if (!attributes.is_null() && !attributes.is_object()) {
    throw bad_value("attributes", attributes, "an object");
  }
  const DType dtype = chunking.encoding.dtype;
  const std::size_t rank = chunking.shape.size();
  const Json& own_names = member(document, "dimension_names");
  if (!own_names.is_null() && !names_each_axis(own_names, rank)) {
    throw bad_value("dimension_names", own_names, "a name for each axis");
  }
  const bool is_xarrays = names_each_axis(member(attributes, kDimensions), rank);

  Metadata metadata;
  for (const Json& name : is_xarrays&& own_names.is_null() ? attributes[kDimensions] : own_names) {
    metadata.dimension_names.push_back(name.is_null() ? "" : name.get<std::string>());
  }
  for (const auto& [name, value] : attributes.items()) {
    if ((is_xarrays && name == kDimensions) || name.starts_with("_nczarr")) continue;
    const auto fill =
        name == kFillValue && is_inexact(dtype) ? without_base64(value) : std::nullopt;
    metadata.attributes.push_back(fill ? fill_attribute(*fill, dtype)
                                       : attribute_of(name, value, version));
  }
  if (version == 2 && is_xarrays && !attributes.contains(kFillValue) &&
      !member(document, "fill_value").is_null()) {
    metadata.attributes.push_back(fill_attribute(json_of(chunking.fill, dtype), dtype));
  }
  if (std::ranges::count(metadata.attributes, kFillValue, &Attribute::name) == 0 &&
      !member(document, "fill_value").is_null()) {
    metadata.background = chunking.fill;
  }
  return metadata;
}

StoredMetadata stored_metadata(const Metadata& metadata, DType dtype, const Shape& shape,
                               int version, bool in_group) {
  StoredMetadata stored{.attributes = Json::object()};
  for (const Attribute& attribute : metadata.attributes) {
    stored.attributes[attribute.name] = value_of(attribute);
  }
  const bool has_names = in_group || !metadata.dimension_names.empty();
  store_fill(stored, dtype, version, has_names);
  // In version 2, xarray would take it for a mark of missing data.
  if (!stored.fill && std::ssize(metadata.background) == size_of(dtype) &&
      (version == 3 || !has_names)) {
    stored.fill = metadata.background;
  }
  if (has_names && version == 3)
    stored.dimension_names = made_unique(dimension_names(metadata, shape, in_group));
  if (has_names && version == 2) {
    stored.attributes.emplace(kDimensions, dimension_names(metadata, shape, true));
  }
  return stored;
}

}  // namespace headrace::zarr
