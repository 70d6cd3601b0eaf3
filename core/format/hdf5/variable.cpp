#include "core/format/hdf5/variable.hpp"

#include <algorithm>

#include "core/format/chunk_choice.hpp"
#include "core/format/dense.hpp"
#include "core/format/dropped_attribute.hpp"
#include "core/format/hdf5/types.hpp"

namespace headrace::hdf5 {
namespace {

std::string name_for(const OutputSpec& spec) {
  constexpr std::size_t kMostSteps = 64;
  const std::vector<std::string> steps = steps_of(spec.name.value_or("data"));
  std::string name;
  for (const std::string& step : steps) name += "/" + step;
  if (steps.empty() || steps.size() > kMostSteps || std::ranges::count(steps, "..") > 0 ||
      name.find('\0') != std::string::npos) {
    throw Error(ErrorKind::invalid, "{}: an array cannot be named '{}'", spec.path,
                spec.name->c_str());
  }
  return name;
}

/// HDF5 has no chunk that is larger than its array, and so none for a scalar or an empty array.
Shape chunks_within(const NewArray& array) {
  if (!array.spec.chunks && array.spec.compressor.value_or("none") == "none") return {};
  Shape chunks = chunks_for(array);
  if (volume(array.shape) == 0) return {};
  std::ranges::transform(chunks, array.shape, chunks.begin(), std::ranges::min);
  return chunks;
}

void check_netcdf_has(const NewArray& array) {
  const bool is_complex = kind_of(array.dtype) == Kind::complex;
  if (!is_complex && !(is_inexact(array.dtype) && size_of(array.dtype) == 2)) return;
  throw Error(ErrorKind::invalid, "{}: NetCDF has no {}; write {}, or an .h5 file", array.spec.path,
              name_of(array.dtype), is_complex ? "its real and imaginary parts" : "float32");
}

DType stored_dtype(DType dtype, Dialect dialect) {
  return dialect == Dialect::netcdf && dtype == DType::boolean ? DType::int8 : dtype;
}

/// Why the file cannot keep it. Empty if it can.
std::string objection_to(const Attribute& attribute, DType dtype, Dialect dialect) {
  const std::string& name = attribute.name;
  const bool is_netcdf = dialect == Dialect::netcdf;
  if (name.empty() || name.find('\0') != std::string::npos) return "HDF5 takes no such name";
  if (is_bookkeeping(name) || (is_netcdf && marks_a_scale(name))) return "it is the format's own";
  if (is_netcdf && name == "_FillValue" && as_element(attribute, dtype).empty()) {
    return fmt::format("_FillValue must be one number that {} can hold", name_of(dtype));
  }
  return "";
}

/// Gives _FillValue the array's dtype, and returns it as an element.
std::vector<std::byte> adopt_fill(std::vector<Attribute>& attributes, const NewArray& array) {
  const auto fill = std::ranges::find(attributes, "_FillValue", &Attribute::name);
  if (fill == attributes.end()) return {};
  std::vector<std::byte> element = as_element(*fill, array.dtype);
  if (!element.empty()) fill->dtype = array.dtype;
  return element;
}

}  // namespace

Variable::Variable(const NewArray& array, Dialect in_dialect)
    : dialect(in_dialect),
      name(name_for(array.spec)),
      chunking{{array.dtype, byte_order_of(array.spec)}, array.shape, chunks_within(array)},
      metadata(array.metadata) {
  if (!is_flat()) chunking.check(array.spec.path, ErrorKind::invalid);
  filters = filters_for(array, chunking.chunk_bytes());
  if (is_flat()) filters.clear();

  std::vector<Attribute>& attributes = metadata.attributes;
  std::erase_if(attributes, [&](const Attribute& attribute) {
    const std::string reason = objection_to(attribute, array.dtype, dialect);
    if (!reason.empty()) drop_attribute(array, attribute, reason);
    return !reason.empty();
  });
  chunking.fill = adopt_fill(attributes, array);
  if (dialect == Dialect::hdf5) return;
  check_netcdf_has(array);
  if (array.dtype == DType::boolean) {
    std::erase_if(attributes,
                  [](const Attribute& other) { return other.name == bool_mark().name; });
    attributes.push_back(bool_mark());
  }
}

CodecChain Variable::codecs() const { return codecs_for(filters, chunking.chunk_bytes(), name); }

Blueprint Variable::blueprint() const {
  const Layout layout = is_flat() ? Layout::c_order(chunking.encoding.dtype, chunking.shape)
                                  : chunking.layout(true, codecs().workspace_bytes());
  return {layout, filters.empty() ? layout.bytes() : 0};
}

Object Variable::create(const Object& group) const {
  const DType dtype = stored_dtype(chunking.encoding.dtype, dialect);
  const Handle creation = creation_list(H5P_DATASET_CREATE);
  if (!chunking.fill.empty())
    H5Pset_fill_value(*creation, *native_type(dtype), chunking.fill.data());
  if (is_flat()) {
    H5Pset_alloc_time(*creation, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(*creation, H5D_FILL_TIME_NEVER);
  } else {
    const std::vector<hsize_t> chunks(chunking.chunks.begin(), chunking.chunks.end());
    group.check(H5Pset_chunk(*creation, static_cast<int>(chunks.size()), chunks.data()));
  }
  for (const Filter& filter : filters) {
    group.check(H5Pset_filter(*creation, filter.id, H5Z_FLAG_OPTIONAL, filter.values.size(),
                              filter.values.data()));
  }
  const std::string link = name.substr(name.rfind('/') + 1);
  Object dataset = group.adopt(
      link, H5Dcreate2(*group, link.c_str(), *type_for({dtype, chunking.encoding.byte_order}),
                       *space_for(chunking.shape), *utf8_link(), *creation, H5P_DEFAULT));
  for (const Attribute& attribute : metadata.attributes)
    write_attribute(dataset, attribute, dialect);
  return dataset;
}

}  // namespace headrace::hdf5
