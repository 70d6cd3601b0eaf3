// tifffile describes each array in the first of its pages, as JSON: its shape, perhaps its axes,
// and whatever else the user gave.
#include <algorithm>

#include "core/format/dense.hpp"
#include "core/format/dropped_attribute.hpp"
#include "core/format/python_json.hpp"
#include "core/format/tiff/attributes.hpp"
#include "core/format/tiff/flavours.hpp"
#include "core/format/tiff/hyperstack.hpp"

namespace headrace::tiff {
namespace {

constexpr std::string_view kOldStart = "shape=(";

bool is_structural(std::string_view key) {
  return key == "shape" || key == "axes" || key == "truncated" || key == "dimension_names";
}

Json parse(const std::string& path, const std::string& description) {
  constexpr Index kLongest = 16 * kMiB;
  if (std::ssize(description) > kLongest) {
    throw Error(ErrorKind::input, "{}: its JSON description is past the limit of {}", path,
                size_flag(kLongest));
  }
  std::string text = description;
  if (text.starts_with(kOldStart)) {
    text.erase(text.find_last_not_of(",)") + 1);
    text = fmt::format(R"({{"shape": [{}]}})", text.substr(kOldStart.size()));
  }
  return about("the description in " + path, [&] { return quoted(parse_json(text)); });
}

template <class Item>
std::optional<std::vector<Item>> list_in(const Json& json, const char* key,
                                         bool (Json::*is_item)() const noexcept) {
  const auto found = json.find(key);
  if (found == json.end() || !found->is_array() || !std::ranges::all_of(*found, is_item)) {
    return std::nullopt;
  }
  return found->get<std::vector<Item>>();
}

void read_metadata(const Json& json, Series& series) {
  const std::size_t rank = series.shape.size();
  if (const auto axes = json.find("axes"); axes != json.end() && axes->is_string()) {
    const auto letters = axes->get<std::string>();
    const bool is_ascii = std::ranges::all_of(letters, [](unsigned char c) { return c < 128; });
    if (letters.size() == rank && is_ascii) series.axes = letters;
  }
  const auto names = list_in<std::string>(json, "dimension_names", &Json::is_string);
  if (names && names->size() == rank) series.metadata.dimension_names = *names;
  for (const auto& [key, value] : json.items()) {
    if (is_structural(key)) continue;
    series.metadata.attributes.push_back(value.is_number() || value.is_boolean()
                                             ? attribute_from_text(key, value.dump())
                                             : Attribute{key, value.dump()});
  }
}

std::optional<Series> series_from(Contents& contents, Index first) {
  const std::vector<std::string> descriptions = contents.descriptions(first);
  const auto description = std::ranges::find_if(descriptions, is_shaped);
  if (description == descriptions.end()) return std::nullopt;
  const Json json = parse(contents.path(), *description);
  const auto shape = list_in<Index>(json, "shape", &Json::is_number_unsigned);
  if (!shape) return std::nullopt;
  check_shape_of(*contents.file(), *shape, ErrorKind::input);

  const Geometry& geometry = contents.geometry(first);
  const auto placement = Placement::of(*shape, geometry);
  if (!placement || volume(*shape) == 0) return std::nullopt;
  const bool is_truncated = json.value("truncated", Json()) == true;
  auto pages =
      promised_pages(contents, first, is_truncated ? 1 : volume(*shape) / volume(geometry.shape()));
  if (!pages) return std::nullopt;
  Series series{std::move(*pages), *shape, placement->axes()};
  read_metadata(json, series);
  return series;
}

}  // namespace

bool is_shaped(const std::string& description) {
  return description.starts_with(kOldStart) ||
         (description.starts_with('{') && description.find(R"("shape":)") != std::string::npos);
}

std::vector<Series> shaped_series(Contents& contents) {
  std::vector<Series> all;
  for (Index first = 0; first < contents.count(); first += std::ssize(all.back().pages)) {
    std::optional<Series> series = series_from(contents, first);
    if (!series) return {};
    all.push_back(std::move(*series));
  }
  return all;
}

std::string shaped_description(const NewArray& array) {
  Json json{{"shape", array.shape}};
  const std::vector<std::string>& names = array.metadata.dimension_names;
  std::string axes;
  for (const std::string& name : names) {
    const bool is_letter = name.size() == 1 && name[0] >= 'A' && name[0] <= 'Z';
    axes += is_letter ? name[0] : axis_letter(name);
  }
  if (!names.empty()) json["axes"] = axes;
  if (names != names_of(axes)) json["dimension_names"] = names;
  for (const Attribute& attribute : array.metadata.attributes) {
    if (is_structural(attribute.name)) {
      drop_attribute(array, attribute, "tifffile's description uses that name");
    } else {
      json[attribute.name] = Json::parse(attribute.json);
    }
  }
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace headrace::tiff
