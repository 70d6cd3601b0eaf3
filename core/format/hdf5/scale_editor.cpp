#include "core/format/hdf5/scale_editor.hpp"

#include <hdf5_hl.h>

#include <algorithm>

#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {
namespace {

constexpr const char* kIdAttribute = "_Netcdf4Dimid";

std::optional<int> dimension_id(const Object& scale) {
  if (!scale.has_attribute(kIdAttribute)) return std::nullopt;
  const Handle attribute = scale.own(H5Aopen(*scale, kIdAttribute, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(*scale.own(H5Aget_space(*attribute))) != 1) return std::nullopt;
  int id = 0;
  scale.check(H5Aread(*attribute, H5T_NATIVE_INT, &id));
  return id;
}

void collect_ids(const Object& group, std::set<haddr_t>& seen, std::set<int>& ids) {
  for (const Link& link : links_in(group)) {
    if (!link.is_hard || !seen.insert(link.address).second) continue;
    const Object member = group.child(link.name);
    if (member.is_group()) collect_ids(member, seen, ids);
    // NetCDF counts up through those that state no number.
    if (is_scale(member)) ids.insert(dimension_id(member).value_or(static_cast<int>(ids.size())));
  }
}

std::string stated_name(const Variable& variable, Axis axis) {
  const std::vector<std::string>& names = variable.metadata.dimension_names;
  return names.empty() ? "" : names[axis];
}

bool names_a_dimension(const Object& dataset, const std::vector<Variable>& variables) {
  const std::string group = dataset.parent().name + "/";
  return std::ranges::any_of(variables, [&](const Variable& variable) {
    return variable.name.starts_with(group) &&
           variable.name.find('/', group.size()) == std::string::npos &&
           std::ranges::count(variable.metadata.dimension_names, dataset.last_name()) > 0;
  });
}

void make_scale(const Object& dataset, const std::string& title, std::optional<int> id) {
  for (const char* own : {"CLASS", "NAME"}) {
    if (!dataset.has_attribute(own)) continue;
    throw Error(ErrorKind::invalid, "{} is a dimension, whose attribute {} is the format's own",
                dataset.where(), own);
  }
  dataset.check(H5DSset_scale(*dataset, title.c_str()));
  if (id)
    write_attribute(dataset, {kIdAttribute, std::to_string(*id), DType::int32}, Dialect::hdf5);
}

void label_axes(const Object& dataset, const Variable& variable) {
  for (unsigned axis = 0; axis < variable.chunking.shape.size(); ++axis) {
    const std::string label = stated_name(variable, axis);
    if (!label.empty()) dataset.check(H5DSset_label(*dataset, axis, label.c_str()));
  }
}

}  // namespace

void ScaleEditor::retire(const Object& dataset) {
  for (const auto& [scale, axis] : scales_of(dataset)) {
    dataset.check(H5DSdetach_scale(*dataset, *scale, axis));
    if (!scale.name.empty() && is_bare_dimension(scale) && users_of(scale).empty()) {
      scale.check(H5Ldelete(*scale, scale.name.c_str(), H5P_DEFAULT));
    }
  }
  if (!is_scale(dataset)) return;
  const Vacancy vacancy{users_of(dataset), dimension_length(dataset), dimension_id(dataset)};
  for (const auto& [user, axis] : vacancy.users)
    dataset.check(H5DSdetach_scale(*user, *dataset, axis));
  if (!vacancy.users.empty()) vacancies_[dataset.name] = vacancy;
}

void ScaleEditor::introduce(const std::vector<Object>& datasets,
                            const std::vector<Variable>& variables) {
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    const bool is_netcdf = variables[i].dialect == Dialect::netcdf;
    if (!is_netcdf) label_axes(datasets[i], variables[i]);
    if (vacancies_.contains(datasets[i].name)) make_coordinates(datasets[i], variables[i]);
  }
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    if (variables[i].dialect == Dialect::netcdf && !is_scale(datasets[i]) &&
        names_a_dimension(datasets[i], variables)) {
      make_coordinates(datasets[i], variables[i]);
    }
  }
  for (std::size_t i = 0; i < datasets.size(); ++i) {
    if (variables[i].dialect != Dialect::netcdf || is_scale(datasets[i])) continue;
    const Shape& shape = variables[i].chunking.shape;
    for (unsigned axis = 0; axis < shape.size(); ++axis) {
      attach_axis(datasets[i], axis, shape[axis], stated_name(variables[i], axis));
    }
  }
}

void ScaleEditor::make_coordinates(const Object& dataset, const Variable& variable) {
  const Shape& shape = variable.chunking.shape;
  const std::string name = dataset.last_name();
  const std::string stated = shape.size() == 1 ? stated_name(variable, 0) : "";
  if (shape.size() != 1 ||
      (variable.dialect == Dialect::netcdf && !stated.empty() && stated != name)) {
    throw Error(ErrorKind::invalid, "{} has the name of a dimension, so that must be its only one",
                dataset.where());
  }
  const auto vacancy = vacancies_.find(dataset.name);
  if (vacancy == vacancies_.end()) {
    make_scale(dataset, name, unused_id(dataset));
    return;
  }
  if (shape.front() != vacancy->second.length) {
    throw Error(ErrorKind::invalid,
                "{} has the length {}, but other arrays use it as a dimension of {}",
                dataset.where(), shape.front(), vacancy->second.length);
  }
  make_scale(dataset, name, vacancy->second.id);
  for (const auto& [user, axis] : vacancy->second.users) {
    dataset.check(H5DSattach_scale(*user, *dataset, axis));
  }
}

void ScaleEditor::attach_axis(const Object& dataset, unsigned axis, Index length,
                              const std::string& stated) {
  if (!stated.empty() &&
      (steps_of(stated) != std::vector{stated} || stated.find('\0') != std::string::npos)) {
    throw Error(ErrorKind::invalid,
                "{}: a dimension cannot be named '{}'; give other dimension_names", dataset.where(),
                stated.c_str());
  }
  const Object group = dataset.parent();
  const std::string name = stated.empty() ? fmt::format("dim_{}", axis) : stated;
  std::optional<Object> scale = dimension_for(group, name, length);
  if (!scale && stated.empty()) {
    scale = dimension_for(group, fmt::format("{}_{}", dataset.last_name(), name), length);
  }
  if (!scale) {
    throw Error(
        ErrorKind::invalid,
        "{} needs a dimension '{}' of length {}, but that name stands for another length or "
        "for no dimension; give other dimension_names",
        dataset.where(), name, length);
  }
  dataset.check(H5DSattach_scale(*dataset, **scale, axis));
}

/// One that the group or those above it have, or else a new one. Nothing if the name is taken.
std::optional<Object> ScaleEditor::dimension_for(const Object& group, const std::string& name,
                                                 Index length) {
  for (Object holder = group;; holder = holder.parent()) {
    if (holder.has_link(name)) {
      Object found = holder.child(name);
      if (is_scale(found) && dimension_length(found) == length) return found;
      if (holder.name == group.name) return std::nullopt;
      break;
    }
    if (holder.name.empty()) break;
  }
  Object bare =
      group.adopt(name, H5Dcreate2(*group, name.c_str(), H5T_IEEE_F32BE, *space_for({length}),
                                   *utf8_link(), *creation_list(H5P_DATASET_CREATE), H5P_DEFAULT));
  make_scale(bare, fmt::format("{}{:10}", kBareMark, length), unused_id(group));
  return bare;
}

int ScaleEditor::unused_id(const Object& any) {
  if (!ids_) {
    std::set<haddr_t> seen;
    collect_ids(any.root(), seen, ids_.emplace());
  }
  int id = 0;
  while (!ids_->insert(id).second) ++id;
  return id;
}

}  // namespace headrace::hdf5
