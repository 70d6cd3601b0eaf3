// ImageJ describes a stack in lines of key=value.
#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <sstream>

#include "core/format/dense.hpp"
#include "core/format/dropped_attribute.hpp"
#include "core/format/tiff/attributes.hpp"
#include "core/format/tiff/flavours.hpp"
#include "core/format/tiff/hyperstack.hpp"

namespace headrace::tiff {
namespace {

using Fields = std::map<std::string, std::string>;

constexpr std::string_view kUsualOrder = "TZC";

std::string key_of(char axis) {
  if (axis == 'T') return "frames";
  return axis == 'Z' ? "slices" : "channels";
}

bool is_structural(std::string_view key) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"ImageJ", "SCIFIO", "images", "frames", "slices", "channels", "hyperstack", "order"});
  return std::ranges::count(kKeys, key) > 0;
}

Fields fields_of(const std::string& description) {
  Fields fields;
  std::istringstream lines(description);
  for (std::string line; std::getline(lines, line);) {
    line.erase(line.find_last_not_of(" \r") + 1);
    const std::size_t equals = line.find('=');
    if (equals != std::string::npos) fields[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return fields;
}

Index count_of(const Contents& contents, const Fields& fields, const std::string& key) {
  const auto found = fields.find(key);
  if (found == fields.end()) return 1;
  const std::string& text = found->second;
  Index count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr == end && count > 0) return count;
  throw Error(ErrorKind::input, "{}: its ImageJ description is damaged: {} is not a count",
              contents.path(), key);
}

/// `order` goes from the fastest axis to the slowest.
std::string axes_of(const Fields& fields) {
  std::string axes;
  if (const auto order = fields.find("order"); order != fields.end()) {
    for (const char letter : order->second.substr(0, 4)) axes.insert(0, 1, axis_letter({letter}));
  }
  return std::ranges::is_permutation(axes, kUsualOrder) ? axes : std::string(kUsualOrder);
}

}  // namespace

bool is_imagej(const std::string& description) {
  return description.starts_with("ImageJ=") || description.starts_with("SCIFIO=");
}

std::vector<Series> imagej_series(const Contents& contents, const std::string& description) {
  constexpr Index kLongest = kMiB;
  if (std::ssize(description) > kLongest) {
    throw Error(ErrorKind::input, "{}: its ImageJ description is past the limit of {}",
                contents.path(), size_flag(kLongest));
  }
  const Fields fields = fields_of(description);
  const Geometry& geometry = contents.geometry(0);
  std::string axes = axes_of(fields);
  Shape outer;
  for (const char axis : axes) outer.push_back(count_of(contents, fields, key_of(axis)));
  check_shape_of(*contents.file(), outer, ErrorKind::input);

  // Bio-Formats counts the samples of a page as channels.
  const Index images = count_of(contents, fields, "images");
  Index& channels = outer[axes.find('C')];
  const bool has_planes_as_channels = channels > 1 && channels == geometry.extents[plane];
  if (has_planes_as_channels ||
      (channels == geometry.extents[sample] && images == volume(outer) / channels)) {
    channels = 1;
  }
  if (volume(outer) == 1 && !has_planes_as_channels) {
    axes = "I";
    outer = {images};
  }

  auto pages = promised_pages(contents, 0, volume(outer));
  if (!pages) return {};
  // Slices that were joined into one file each bring the description of a single image.
  const bool is_stack = volume(outer) > 1;
  std::vector<Series> series = plain_series(contents, is_stack ? std::ssize(*pages) : 0);
  if (is_stack) series.insert(series.begin(), stack_of(geometry, std::move(*pages), outer, axes));
  for (const auto& [key, text] : fields) {
    if (key.empty() || is_structural(key)) continue;
    series.front().metadata.attributes.push_back(attribute_from_text(key, text));
  }
  return series;
}

std::string imagej_description(const NewArray& array, const Geometry& geometry,
                               const Shape& outer) {
  constexpr std::array kDTypes{DType::uint8, DType::uint16, DType::int16, DType::float32};
  if (std::ranges::count(kDTypes, array.dtype) == 0) {
    throw Error(ErrorKind::invalid, "{}: ImageJ takes uint8, uint16, int16 or float32, not {}",
                array.spec.path, name_of(array.dtype));
  }
  const std::string axes = hyperstack_axes(array, outer.size(), "an ImageJ hyperstack");
  if (!std::ranges::is_sorted(axes, {}, [](char axis) { return kUsualOrder.find(axis); })) {
    throw Error(ErrorKind::invalid,
                "{}: ImageJ's axes go in the order TZC, not {}; transpose the array, or write "
                "a .ome.tif",
                array.spec.path, axes);
  }
  std::string text = fmt::format("ImageJ=1.11a\nimages={}\nhyperstack=true\n", volume(outer));
  for (Axis axis = 0; axis < outer.size(); ++axis) {
    text += fmt::format("{}={}\n", key_of(axes[axis]), outer[axis]);
  }
  const std::vector<Attribute>& attributes = array.metadata.attributes;
  if (geometry.extents[sample] == 1 &&
      std::ranges::count(attributes, "mode", &Attribute::name) == 0) {
    text += "mode=grayscale\n";
  }
  for (const Attribute& attribute : attributes) {
    const std::optional<std::string> value = text_of(attribute);
    const std::string line = attribute.name + '=' + value.value_or("");
    if (is_structural(attribute.name)) {
      drop_attribute(array, attribute, "ImageJ uses that name for the shape");
    } else if (!value || attribute.name.find('=') != std::string::npos ||
               std::ranges::any_of(line, [](unsigned char letter) { return letter < ' '; })) {
      drop_attribute(array, attribute, "ImageJ keeps only numbers and single lines of text");
    } else {
      text += line + '\n';
    }
  }
  return text;
}

}  // namespace headrace::tiff
