#include "core/format/tiff/reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <set>
#include <utility>

#include "core/format/tiff/attributes.hpp"
#include "core/format/tiff/stack_array.hpp"

namespace headrace::tiff {
namespace {

/// GDAL's mark for pixels without data, which is also what its empty tiles hold.
std::optional<Attribute> no_data_of(Contents& contents, const Page& page) {
  const auto texts = contents.source().texts(page.directory, TIFFTAG_GDAL_NODATA);
  if (texts.empty()) return std::nullopt;
  std::string text = boost::algorithm::trim_copy(texts.front(), std::locale::classic());
  if (text == "nan" || text == "-nan") text = "NaN";
  if (text == "inf" || text == "-inf") text = text == "inf" ? "Infinity" : "-Infinity";
  Attribute attribute = attribute_from_text("_FillValue", text);
  if (!numbers_of(attribute)) return std::nullopt;
  attribute.dtype = attribute.dtype.value_or(DType::float64);
  return attribute;
}

std::vector<std::byte> fill_of(const std::optional<Attribute>& no_data, DType dtype,
                               const std::string& path) {
  std::vector<std::byte> fill(size_of(dtype));
  const long double value = no_data ? numbers_of(*no_data)->front() : 0;
  const auto put = [&](auto number) {
    std::memcpy(fill.data(), &number, std::min(sizeof number, fill.size()));
  };
  const bool is_signed = kind_of(dtype) == Kind::signed_integer;
  const long double end =
      std::exp2(static_cast<long double>((8 * size_of(dtype)) - (is_signed ? 1 : 0)));
  if (real_dtype(dtype) == DType::float32) {
    put(static_cast<float>(value));
  } else if (real_dtype(dtype) == DType::float64) {
    put(static_cast<double>(value));
  } else if (is_integer(dtype) && value < end && value >= (is_signed ? -end : 0)) {
    value < 0 ? put(static_cast<std::int64_t>(value)) : put(static_cast<std::uint64_t>(value));
  } else if (value != 0) {
    throw Error(ErrorKind::input, "{} has empty tiles, and their value of {} does not suit {}",
                path, no_data->json, name_of(dtype));
  }
  return fill;
}

std::string codec_of(const Stack& stack) {
  std::set<std::pair<Index, std::uint16_t>> codings;
  for (const Page& page : stack.pages) {
    if (page.form->is_compressed()) codings.emplace(page.form->predictor, page.form->compression);
  }
  std::vector<std::string> names;
  names.reserve(codings.size());
  for (const auto& [predictor, compression] : codings) {
    names.push_back((predictor == PREDICTOR_NONE ? "" : "predictor, ") +
                    compression_name(compression));
  }
  return fmt::format("{}", fmt::join(names, " or "));
}

FileDescription describe(Contents& contents, const Catalog& catalog, const Stack& stack) {
  const Source& source = contents.source();
  FileDescription description{
      .format = "tiff",
      .version = boost::algorithm::trim_copy(
          catalog.flavour() + (source.is_bigtiff() ? " BigTIFF" : ""), std::locale::classic()),
      .dtype = stack.geometry().dtype,
      .shape = stack.series.shape,
      .byte_order = source.byte_order() == std::endian::big ? "big" : "little",
      .codec = codec_of(stack),
      .metadata = stack.series.metadata,
      .counts = {{"pages", contents.count()}, {"series", catalog.series_count()}}};
  if (stack.geometry().tile || !description.codec.empty()) {
    description.chunks = stack.placement.chunks(stack.pages.front().form->piece());
  }
  if (description.metadata.dimension_names.empty()) {
    description.metadata.dimension_names = names_of(stack.series.axes);
  }
  if (catalog.level_count() > 0) description.counts.emplace_back("levels", catalog.level_count());
  return description;
}

void add_unless_named(std::vector<Attribute>& attributes, const Attribute& added) {
  if (std::ranges::count(attributes, added.name, &Attribute::name) == 0)
    attributes.push_back(added);
}

}  // namespace

Input open_tiff(const Files& files, const InputSpec& spec) {
  const auto contents = std::make_shared<Contents>(files.open(spec.path));
  const Catalog catalog(*contents, spec.series);
  Stack stack = catalog.wanted();
  FileDescription description = describe(*contents, catalog, stack);

  std::vector<Attribute>& attributes = description.metadata.attributes;
  if (stack.pages.front().directory == (*contents)[0].directory) {
    for (const Attribute& tag : contents->resolution()) add_unless_named(attributes, tag);
  }
  const std::optional<Attribute> no_data = no_data_of(*contents, stack.pages.front());
  if (no_data) add_unless_named(attributes, *no_data);

  Index empty = 0;
  for (const Page& page : stack.pages) empty += page.empty_pieces;
  std::vector<std::string> warnings = catalog.warnings();
  std::vector<std::byte> fill;
  if (empty > 0) {
    const std::string remark = fmt::format("{}: {} of its {} were never written", spec.path, empty,
                                           stack.geometry().tile ? "tiles" : "strips");
    if (spec.missing == "error") throw Error(ErrorKind::input, "{}", remark);
    if (!spec.missing)
      warnings.push_back(remark + ", and read as " + (no_data ? no_data->json : "0"));
    description.counts.emplace_back("missing", empty);
    fill = fill_of(no_data, description.dtype, spec.path);
  }

  return input_in(files, contents->file(), stack_array(contents, std::move(stack), std::move(fill)),
                  std::move(description), std::move(warnings));
}

}  // namespace headrace::tiff
