#include "core/format/hdf5/dimensions.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "core/format/hdf5/attributes.hpp"
#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {
namespace {

constexpr hssize_t kMostAttachments = 1'000'000;

/// Nothing if the attribute is missing, or has a type that does not convert.
template <class Item>
std::vector<Item> read_list(const Object& object, const char* name, hid_t type) {
  if (!object.has_attribute(name)) return {};
  const Handle attribute = object.own(H5Aopen(*object, name, H5P_DEFAULT));
  const hssize_t count = H5Sget_simple_extent_npoints(*object.own(H5Aget_space(*attribute)));
  if (count < 1 || count > kMostAttachments) return {};
  std::vector<Item> items(count);
  if (H5Aread(*attribute, type, items.data()) < 0) return {};
  return items;
}

/// Deleting or copying a dataset leaves references that lead nowhere.
std::optional<Object> dataset_at(const Object& neighbour, hobj_ref_t reference) {
  Object found{neighbour.container,
               Handle(H5Rdereference2(*neighbour, H5P_DEFAULT, H5R_OBJECT, &reference))};
  if (!found.handle || !found.is_dataset()) return std::nullopt;
  return found;
}

/// Far quicker than the library's search of the whole file.
void name_scales(const Object& dataset, std::vector<Attachment>& scales) {
  const auto is_unnamed = [](const Attachment& scale) { return scale.other.name.empty(); };
  for (Object group = dataset; !group.name.empty() && std::ranges::any_of(scales, is_unnamed);) {
    group = group.parent();
    const std::vector<Link> links = links_in(group);
    for (Attachment& scale : scales) {
      const auto link = std::ranges::find(links, header_of(scale.other).address, &Link::address);
      if (is_unnamed(scale) && link != links.end())
        scale.other.name = group.name + "/" + link->name;
    }
  }
}

bool is_unlimited(const Object& dataset, unsigned axis) {
  std::array<hsize_t, H5S_MAX_RANK> largest{};
  const Handle space = dataset.own(H5Dget_space(*dataset));
  return std::cmp_less(axis, H5Sget_simple_extent_dims(*space, nullptr, largest.data())) &&
         largest[axis] == H5S_UNLIMITED;
}

Index extent_along(const Object& dataset, unsigned axis) {
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const Handle space = dataset.own(H5Dget_space(*dataset));
  const int rank = H5Sget_simple_extent_dims(*space, extents.data(), nullptr);
  return std::cmp_less(axis, rank) ? static_cast<Index>(extents[axis]) : 0;
}

}  // namespace

bool is_scale(const Object& dataset) {
  return read_texts(dataset, "CLASS") == std::vector<std::string>{"DIMENSION_SCALE"};
}

bool is_bare_dimension(const Object& dataset) {
  if (H5Aexists(*dataset, "NAME") <= 0) return false;  // also where attributes cannot be read
  const std::vector<std::string> names = read_texts(dataset, "NAME");
  return names.size() == 1 && names.front().starts_with(kBareMark);
}

std::vector<Attachment> scales_of(const Object& dataset) {
  const Handle type(H5Tvlen_create(H5T_STD_REF_OBJ));
  std::vector<Attachment> scales;
  unsigned axis = 0;
  for (const hvl_t& list : read_list<hvl_t>(dataset, "DIMENSION_LIST", *type)) {
    for (const hobj_ref_t reference : std::span(static_cast<hobj_ref_t*>(list.p), list.len)) {
      if (auto scale = dataset_at(dataset, reference)) scales.push_back({std::move(*scale), axis});
    }
    H5free_memory(list.p);
    ++axis;
  }
  name_scales(dataset, scales);
  return scales;
}

std::vector<Attachment> users_of(const Object& scale) {
  struct Entry {
    hobj_ref_t dataset;
    unsigned axis;
  };
  const Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Entry)));
  H5Tinsert(*type, "dataset", offsetof(Entry, dataset), H5T_STD_REF_OBJ);
  H5Tinsert(*type, "dimension", offsetof(Entry, axis), H5T_NATIVE_UINT);
  std::vector<Attachment> users;
  for (const Entry& entry : read_list<Entry>(scale, "REFERENCE_LIST", *type)) {
    if (auto user = dataset_at(scale, entry.dataset))
      users.push_back({std::move(*user), entry.axis});
  }
  return users;
}

std::string variable_name(std::string name) {
  const std::size_t last = name.rfind('/') + 1;
  if (name.compare(last, kNamesakePrefix.size(), kNamesakePrefix) == 0) {
    name.erase(last, kNamesakePrefix.size());
  }
  return name;
}

std::vector<std::string> dimension_names_of(const Object& dataset, std::size_t rank) {
  std::vector<std::string> names = read_texts(dataset, "DIMENSION_LABELS");
  names.resize(rank);
  if (rank > 0 && names.front().empty() && is_scale(dataset)) names.front() = dataset.last_name();
  for (const auto& [scale, axis] : scales_of(dataset)) {
    if (axis < rank && names[axis].empty()) names[axis] = scale.last_name();
  }
  if (std::ranges::all_of(names, &std::string::empty)) names.clear();
  return names;
}

Index dimension_length(const Object& scale) {
  if (!is_unlimited(scale, 0)) return extent_along(scale, 0);
  Index length = is_bare_dimension(scale) ? 0 : extent_along(scale, 0);
  for (const auto& [user, axis] : users_of(scale))
    length = std::max(length, extent_along(user, axis));
  return length;
}

Shape netcdf_shape(const Object& dataset, KnownLengths& known) {
  Shape shape = extents_of(dataset);
  std::vector<Attachment> scales = scales_of(dataset);
  if (is_scale(dataset)) scales.push_back({dataset, 0});
  for (const auto& [scale, axis] : scales) {
    if (scale.name.empty() || !is_unlimited(dataset, axis) || !is_unlimited(scale, 0)) continue;
    if (!known.contains(scale.where())) known[scale.where()] = dimension_length(scale);
    shape[axis] = std::max(shape[axis], known[scale.where()]);
  }
  return shape;
}

}  // namespace headrace::hdf5
