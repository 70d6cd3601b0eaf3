#include "core/format/hdf5/reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/format/hdf5/dimensions.hpp"
#include "core/format/hdf5/listing.hpp"
#include "core/format/hdf5/virtual_dataset.hpp"

namespace headrace::hdf5 {
namespace {

std::shared_ptr<Reading> reading_for(const Files& files, const InputSpec& spec) {
  if (spec.missing && spec.missing != "fill" && spec.missing != "error") {
    throw Error(ErrorKind::invalid, "{}: missing is fill or error, not '{}'", spec.path,
                *spec.missing);
  }
  return std::make_shared<Reading>(Reading{.trail = Trail(files),
                                           .refuses_unwritten = spec.missing == "error",
                                           .fills_absent_sources = spec.missing == "fill"});
}

std::string choices_hint(const std::vector<std::string>& names) {
  constexpr std::size_t kMostNamed = 30;
  if (names.empty()) return "";
  return fmt::format(". The file holds {}{}",
                     fmt::join(std::span(names).first(std::min(names.size(), kMostNamed)), ", "),
                     names.size() > kMostNamed ? ", ..." : "");
}

Object find_named(Trail& trail, const Object& root, const std::string& name) {
  try {
    Object object = trail.find(root, name);
    if (object.is_group()) {
      throw Absent(ErrorKind::input, "{} is a group, not an array", root.container->where(name));
    }
    if (!object.is_dataset() || !is_bare_dimension(object)) return object;
    const Object group = object.parent();
    const std::string namesake = std::string(kNamesakePrefix) + object.last_name();
    return group.has_link(namesake) ? trail.find(group, namesake) : object;
  } catch (const Absent& absent) {
    throw Error(ErrorKind::input, "{}{}", absent.what(), choices_hint(list_arrays(trail, root)));
  }
}

/// xarray has no other way to keep bools in NetCDF.
void recognise_bools(Dataset& dataset, std::vector<Attribute>& attributes) {
  if (dataset.encoding.dtype != DType::int8 || dataset.layout == H5D_VIRTUAL) return;
  if (std::erase(attributes, bool_mark()) > 0) dataset.encoding.dtype = DType::boolean;
}

}  // namespace

Input open_dataset(const Files& files, const InputSpec& spec, Dialect assumed) {
  const std::shared_ptr<Reading> reading = reading_for(files, spec);
  const std::shared_ptr<File> file = reading->trail.open(spec.path);
  const Lock lock;
  const Object root = Container::read(file);
  const Dialect dialect = root.has_attribute("_NCProperties") ? Dialect::netcdf : assumed;
  Dataset dataset(find_named(reading->trail, root, spec.name.value_or("")));
  const Object& object = dataset.object;

  Metadata metadata{read_attributes(object, dialect),
                    dimension_names_of(object, dataset.shape.size())};
  if (dialect == Dialect::netcdf) {
    if (dataset.layout == H5D_CHUNKED) dataset.shape = netcdf_shape(object);
    recognise_bools(dataset, metadata.attributes);
  }
  std::vector<std::string> warnings;
  const OpenArray opened = dataset.layout == H5D_VIRTUAL ? open_virtual(dataset, reading, warnings)
                                                         : stored_array(dataset, reading);
  return {.array = opened.array,
          .description = {.format = dialect == Dialect::netcdf ? "netcdf" : "hdf5",
                          .dtype = dataset.encoding.dtype,
                          .shape = opened.array->layout().shape,
                          .byte_order =
                              dataset.encoding.byte_order == std::endian::big ? "big" : "little",
                          .chunks = opened.chunks,
                          .codec = opened.codec,
                          .metadata = std::move(metadata)},
          .files = reading->trail.file_ids(),
          .conclude = [reading, warnings, held = std::vector{file, object.container->file()}] {
            reading->trail.check_unchanged(held);
            return warnings;
          }};
}

std::optional<std::vector<std::string>> list_datasets(const Files& files, const InputSpec& spec) {
  Trail trail(files);
  const std::shared_ptr<File> file = trail.open(spec.path);
  const Lock lock;
  return list_arrays(trail, Container::read(file));
}

}  // namespace headrace::hdf5
