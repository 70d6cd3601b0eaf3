#include "core/format/hdf5/reader.hpp"

#include <algorithm>

#include "core/format/container.hpp"
#include "core/format/hdf5/dimensions.hpp"
#include "core/format/hdf5/listing.hpp"
#include "core/format/hdf5/virtual_dataset.hpp"

namespace headrace::hdf5 {
namespace {

Reading reading_for(const Files& files, const InputSpec& spec) {
  if (spec.missing && spec.missing != "fill" && spec.missing != "error") {
    throw Error(ErrorKind::invalid, "{}: missing is fill or error, not '{}'", spec.path,
                *spec.missing);
  }
  return {.trail = Trail(files),
          .refuses_unwritten = spec.missing == "error",
          .fills_absent_sources = spec.missing == "fill"};
}

/// xarray has no other way to keep bools in NetCDF.
void recognise_bools(Dataset& dataset, std::vector<Attribute>& attributes) {
  if (dataset.encoding.dtype != DType::int8 || dataset.layout == H5D_VIRTUAL) return;
  if (std::erase(attributes, bool_mark()) > 0) dataset.encoding.dtype = DType::boolean;
}

/// It holds the Lock for as long as it lasts.
class Reader {
 public:
  Reader(const Files& files, const InputSpec& spec, Dialect assumed)
      : start_(reading_for(files, spec)),
        file_(start_.trail.open(spec.path)),
        root_(Container::read(file_)),
        dialect_(H5Aexists(*root_, "_NCProperties") > 0 ? Dialect::netcdf : assumed),
        needs_attributes_(spec.decode == "cf") {}

  [[nodiscard]] std::string format() const {
    return dialect_ == Dialect::netcdf ? "netcdf" : "hdf5";
  }

  /// Named as the dialect's own tools name them.
  [[nodiscard]] Contents contents() const {
    Trail trail = start_.trail;
    Contents contents = contents_of(trail, root_);
    if (dialect_ == Dialect::netcdf) {
      for (std::string& name : contents.datasets) name.erase(0, 1);
      for (std::string& name : contents.arrays) name.erase(0, 1);
    }
    return contents;
  }

  /// Throws Absent.
  Input open(const std::string& name) {
    const auto reading = std::make_shared<Reading>(start_);
    Dataset dataset(find(reading->trail, name));
    const Object& object = dataset.object;
    std::vector<std::string> warnings;
    Metadata metadata = metadata_of(dataset, warnings);
    if (dialect_ == Dialect::netcdf) {
      if (dataset.layout == H5D_CHUNKED) dataset.shape = netcdf_shape(object, lengths_);
      recognise_bools(dataset, metadata.attributes);
    }
    const OpenArray opened = dataset.layout == H5D_VIRTUAL
                                 ? open_virtual(dataset, reading, warnings)
                                 : stored_array(dataset, reading);
    const bool is_big = dataset.encoding.byte_order == std::endian::big;
    return {.array = opened.array,
            .description = {.format = format(),
                            .dtype = dataset.encoding.dtype,
                            .shape = opened.array->layout().shape,
                            .byte_order = is_big ? "big" : "little",
                            .chunks = opened.chunks,
                            .codec = opened.codec,
                            .metadata = std::move(metadata)},
            .files = reading->trail.file_ids(),
            .folders = reading->trail.places(),
            .conclude =
                [reading, warnings] {
                  reading->trail.check_unchanged();
                  return warnings;
                },
            .fingerprint =
                [reading, as_opened = reading->trail.fingerprint()] {
                  reading->trail.check_unchanged();
                  return as_opened;
                }};
  }

 private:
  Metadata metadata_of(const Dataset& dataset, std::vector<std::string>& warnings) const {
    try {
      return {read_attributes(dataset.object, dialect_),
              dimension_names_of(dataset.object, dataset.shape.size())};
    } catch (const TooNew& error) {
      if (needs_attributes_) throw;
      warnings.push_back(fmt::format("attributes are left out: {}", error.what()));
      return {};
    }
  }

  Object find(Trail& trail, const std::string& name) const {
    Object object = trail.find(root_, name);
    if (object.is_group()) {
      throw Absent(ErrorKind::input, "{} is a group, not an array", root_.container->where(name));
    }
    if (!object.is_dataset() || !is_bare_dimension(object)) return object;
    const Object group = object.parent();
    const std::string namesake = std::string(kNamesakePrefix) + object.last_name();
    return group.has_link(namesake) ? trail.find(group, namesake) : object;
  }

  Lock lock_;
  Reading start_;
  std::shared_ptr<File> file_;
  Object root_;
  Dialect dialect_;
  bool needs_attributes_;
  KnownLengths lengths_;
};

}  // namespace

Input open_dataset(const Files& files, const InputSpec& spec, Dialect assumed) {
  Reader reader(files, spec, assumed);
  const std::string name = spec.name.value_or("");
  try {
    return reader.open(name);
  } catch (const Absent&) {
    const std::vector<std::string> steps = steps_of(name);
    Contents contents = reader.contents();
    const bool is_broken_link =
        std::ranges::any_of(contents.arrays, [&](const std::string& listed) {
          const std::vector<std::string> start = steps_of(listed);
          return std::ranges::mismatch(start, steps).in1 == start.end();
        });
    if (is_broken_link) throw;
    throw no_such_array(spec.path, name, std::move(contents.arrays));
  }
}

std::vector<std::string> list_arrays(const Files& files, const InputSpec& spec, Dialect assumed) {
  const Contents contents = Reader(files, spec, assumed).contents();
  // Opening one that is not numeric says what it is.
  return contents.arrays.empty() ? contents.datasets : contents.arrays;
}

Listing describe_datasets(const Files& files, const InputSpec& spec, Dialect assumed) {
  Reader reader(files, spec, assumed);
  return listing_of(reader.format(), reader.contents().datasets,
                    [&](const std::string& name) { return reader.open(name); });
}

}  // namespace headrace::hdf5
