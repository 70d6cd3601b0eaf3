#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <pugixml.hpp>
#include <sstream>

#include "core/format/dropped_attribute.hpp"
#include "core/format/tiff/attributes.hpp"
#include "core/format/tiff/flavours.hpp"
#include "core/format/tiff/hyperstack.hpp"
#include "core/format/tiff/ome.hpp"

namespace headrace::tiff {
namespace {

std::string pixel_type(const NewArray& array) {
  using enum DType;
  static const std::map<DType, std::string> kRenamed{{boolean, "bit"},
                                                     {float32, "float"},
                                                     {float64, "double"},
                                                     {complex64, "complex"},
                                                     {complex128, "double-complex"}};
  if (kRenamed.contains(array.dtype)) return kRenamed.at(array.dtype);
  if (is_integer(array.dtype) && size_of(array.dtype) < 8) return std::string(name_of(array.dtype));
  throw Error(ErrorKind::invalid, "{}: OME has no {}; cast the array, or write a plain .tif",
              array.spec.path, name_of(array.dtype));
}

void set(pugi::xml_node node, const std::string& name, const auto& value) {
  node.append_attribute(name.c_str()) = fmt::to_string(value).c_str();
}

void add_attributes(pugi::xml_node pixels, const NewArray& array) {
  for (const Attribute& attribute : array.metadata.attributes) {
    const std::optional<std::string> text = text_of(attribute);
    if (text && std::ranges::count(kPixelsAttributes, attribute.name) > 0) {
      set(pixels, attribute.name, *text);
    } else {
      drop_attribute(array, attribute,
                     fmt::format("OME-TIFF takes {}", fmt::join(kPixelsAttributes, ", ")));
    }
  }
}

}  // namespace

std::string ome_description(const NewArray& array, const Geometry& geometry, const Shape& outer) {
  const std::string axes = hyperstack_axes(array, outer.size(), "OME-TIFF");
  const Index samples = geometry.extents[sample];
  std::string order = "XY" + std::string(axes.rbegin(), axes.rend());
  std::map<char, Index> sizes{{'X', geometry.extents[column]}, {'Y', geometry.extents[row]}};
  for (Axis axis = 0; axis < outer.size(); ++axis) sizes[axes[axis]] = outer[axis];
  for (const char axis : {'C', 'Z', 'T'}) {
    if (sizes.try_emplace(axis, 1).second) order += axis;
  }

  pugi::xml_document document;
  pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  pugi::xml_node root = document.append_child("OME");
  set(root, "xmlns", "http://www.openmicroscopy.org/Schemas/OME/2016-06");
  set(root, "Creator", "Headrace");
  pugi::xml_node image = root.append_child("Image");
  set(image, "ID", "Image:0");
  pugi::xml_node pixels = image.append_child("Pixels");
  set(pixels, "ID", "Pixels:0");
  set(pixels, "DimensionOrder", order);
  set(pixels, "Type", pixel_type(array));
  for (const auto& [axis, size] : sizes) {
    set(pixels, std::string("Size") + axis, axis == 'C' ? size * samples : size);
  }
  if (samples > 1) set(pixels, "Interleaved", true);
  add_attributes(pixels, array);
  for (Index number = 0; number < sizes['C']; ++number) {
    const pugi::xml_node channel = pixels.append_child("Channel");
    set(channel, "ID", fmt::format("Channel:0:{}", number));
    set(channel, "SamplesPerPixel", samples);
  }
  const pugi::xml_node data = pixels.append_child("TiffData");
  set(data, "IFD", 0);
  set(data, "PlaneCount", volume(outer));

  std::ostringstream text;
  document.save(text, "", pugi::format_raw);
  return text.str();
}

}  // namespace headrace::tiff
