// OME-XML lists Images. The TiffData of each say which pages hold which of its planes.
#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <map>
#include <pugixml.hpp>

#include "core/format/tiff/attributes.hpp"
#include "core/format/tiff/flavours.hpp"
#include "core/format/tiff/ome.hpp"

namespace headrace::tiff {
namespace {

using Node = pugi::xml_node;

/// Whatever prefix names their namespace.
std::vector<Node> children(Node parent, std::string_view name) {
  std::vector<Node> found;
  for (const Node child : parent.children()) {
    const std::string_view full = child.name();
    if (full.substr(full.find(':') + 1) == name) found.push_back(child);
  }
  return found;
}

Node child(Node parent, std::string_view name) {
  const std::vector<Node> found = children(parent, name);
  return found.empty() ? Node() : found.front();
}

/// The axes outside the page, from the slowest.
struct Planes {
  Shape shape;
  std::string axes;
};

/// A "modulo" annotation divides Z, C or T, to make room for an axis that OME lacks.
void divide(Planes& planes, Node modulo) {
  static const std::map<std::string_view, char> kLetters{
      {"angle", 'A'}, {"phase", 'P'}, {"tile", 'R'}, {"lifetime", 'H'}, {"lambda", 'E'}};
  for (const char axis : {'Z', 'C', 'T'}) {
    const Node along = child(modulo, std::string("ModuloAlong") + axis);
    const auto number = [&](const char* name) { return along.attribute(name).as_double(); };
    const double size =
        along.attribute("Start").empty()
            ? static_cast<double>(children(along, "Label").size())
            : std::round((number("End") - number("Start")) / along.attribute("Step").as_double(1)) +
                  1;
    const std::size_t place = planes.axes.find(axis);
    if (!(size > 1 && std::fmod(planes.shape[place], size) == 0)) continue;
    const auto inner = static_cast<Index>(size);
    const auto letter = kLetters.find(along.attribute("Type").value());
    planes.shape[place] /= inner;
    planes.shape.insert(planes.shape.begin() + static_cast<Index>(place) + 1, inner);
    planes.axes.insert(place + 1, 1, letter != kLetters.end() ? letter->second : 'Q');
  }
}

class Reader {
 public:
  Reader(const Contents& contents, Node root) : contents_(&contents), root_(root) {
    for (const Node note : children(child(root, "StructuredAnnotations"), "XMLAnnotation")) {
      const Node modulo = child(child(note, "Value"), "Modulo");
      if (!modulo.empty()) modulos_[note.attribute("ID").value()] = modulo;
    }
  }

  /// The name of the file that holds the planes, unless it is this one.
  [[nodiscard]] std::optional<std::string> other_file(Node data) const {
    const Node uuid = child(data, "UUID");
    std::string name = uuid.attribute("FileName").value();
    if (uuid.empty() || uuid.child_value() == std::string_view(root_.attribute("UUID").value()) ||
        boost::iequals(name, contents_->file()->path().filename().string())) {
      return std::nullopt;
    }
    return name;
  }

  /// Nothing if its planes have another size than its pages.
  std::optional<Series> series_of(Node image) {
    const Node pixels = child(image, "Pixels");
    Planes planes = planes_of(pixels);
    std::vector<Index> pages = pages_of(pixels, planes);
    const Geometry& geometry = contents_->geometry(pages.front());
    if (geometry.extents[row] != number(pixels, "SizeY", 0) ||
        geometry.extents[column] != number(pixels, "SizeX", 0)) {
      return std::nullopt;
    }
    for (const Node reference : children(image, "AnnotationRef")) {
      const auto modulo = modulos_.find(reference.attribute("ID").value());
      if (modulo != modulos_.end() && planes.axes.size() == 3) divide(planes, modulo->second);
    }
    Series series = stack_of(geometry, std::move(pages), planes.shape, planes.axes);
    for (const char* name : kPixelsAttributes) {
      const pugi::xml_attribute value = pixels.attribute(name);
      if (!value.empty())
        series.metadata.attributes.push_back(attribute_from_text(name, value.value()));
    }
    return series;
  }

 private:
  [[nodiscard]] Error damage(std::string_view cause) const {
    return {ErrorKind::input, "{}: its OME-XML is damaged: {}", contents_->path(), cause};
  }

  [[nodiscard]] Index number(Node node, const std::string& name, Index otherwise) const {
    const Index value = node.attribute(name.c_str()).as_llong(otherwise);
    if (value < 0 || value > UINT32_MAX) throw damage(name + " is out of range");
    return value;
  }

  Planes planes_of(Node pixels) {
    const std::string_view order = pixels.attribute("DimensionOrder").value();
    if (!order.starts_with("XY") ||
        !std::ranges::is_permutation(order, std::string_view("XYZCT"))) {
      throw damage("DimensionOrder is not one of OME's");
    }
    Planes planes{.axes = {order.rbegin(), order.rend() - 2}};
    const Index samples = number(child(pixels, "Channel"), "SamplesPerPixel", 1);
    Index count = 1;
    for (const char axis : planes.axes) {
      const Index size = number(pixels, std::string("Size") + axis, 0);
      planes.shape.push_back(axis == 'C' && samples > 1 ? size / samples : size);
      if (planes.shape.back() == 0) throw damage(fmt::format("Size{} leaves no plane", axis));
      count = std::min(count * planes.shape.back(), kMaxPages + 1);
    }
    if (count > contents_->count()) {
      throw Error(ErrorKind::input, "{} is incomplete: it describes planes of {}, and has {} pages",
                  contents_->path(), to_string(planes.shape), contents_->count());
    }
    return planes;
  }

  std::vector<Index> pages_of(Node pixels, const Planes& planes) {
    std::vector<Index> pages(volume(planes.shape), kNoPage);
    for (const Node data : children(pixels, "TiffData")) {
      Index first = 0;
      for (Axis axis = 0; axis < planes.axes.size(); ++axis) {
        const Index index = number(data, std::string("First") + planes.axes[axis], 0);
        // Cropping in ImageJ leaves the TiffData of planes that are gone.
        first = index < planes.shape[axis] ? (first * planes.shape[axis]) + index : kMaxPages;
        first = std::min(first, kMaxPages);
      }
      const Index page = number(data, "IFD", 0);
      const Index usual = data.attribute("IFD").empty() ? kMaxPages : 1;
      const Index stated = number(data, "PlaneCount", number(data, "NumPlanes", usual));
      const Index count = std::min(
          {stated > 0 ? stated : kMaxPages, std::ssize(pages) - first, contents_->count() - page});
      spend(count);
      for (Index i = 0; i < count; ++i) pages[first + i] = page + i;
    }
    spend(std::ssize(pages));
    if (const auto lost = std::ranges::find(pages, kNoPage); lost != pages.end()) {
      throw Error(ErrorKind::input, "{} is incomplete: no page holds plane {} of its {}",
                  contents_->path(), lost - pages.begin(), pages.size());
    }
    return pages;
  }

  void spend(Index planes) {
    planes_left_ -= std::max<Index>(planes, 0);
    if (planes_left_ < 0) throw damage("it names the same pages over and over");
  }

  static constexpr Index kNoPage = -1;

  const Contents* contents_;
  Node root_;
  std::map<std::string_view, Node> modulos_;
  Index planes_left_ = 4 * kMaxPages;
};

}  // namespace

bool is_ome(const std::string& description) {
  return std::string_view(description)
      .substr(0, description.find_last_not_of(" \t\r\n") + 1)
      .ends_with("OME>");
}

std::vector<Series> ome_series(const Contents& contents, const std::string& description,
                               bool only_own) {
  pugi::xml_document document;
  const pugi::xml_parse_result result = document.load_string(description.c_str());
  if (!result) {
    throw Error(ErrorKind::input, "{}: its OME-XML is damaged at byte {}: {}", contents.path(),
                result.offset, result.description());
  }
  Reader reader(contents, document.document_element());
  std::vector<Series> all;
  for (const Node image : children(document.document_element(), "Image")) {
    const std::vector<Node> data = children(child(image, "Pixels"), "TiffData");
    const auto foreign =
        std::ranges::find_if(data, [&](Node one) { return reader.other_file(one).has_value(); });
    if (foreign != data.end() && !only_own) {
      throw Error(ErrorKind::input,
                  "{} is part of an OME data set that has planes in other files, such as '{}'. "
                  "Give `series: 0` to read what this file holds, and a glob to stack such files",
                  contents.path(), *reader.other_file(*foreign));
    }
    if (data.empty() || foreign != data.end()) continue;
    if (auto series = reader.series_of(image)) all.push_back(std::move(*series));
  }
  return all;
}

}  // namespace headrace::tiff
