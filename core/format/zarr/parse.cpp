#include "core/format/zarr/parse.hpp"

#include <algorithm>
#include <array>

#include "core/format/zarr/element.hpp"
#include "core/format/zarr/parse_codecs.hpp"

namespace headrace::zarr {
namespace {

Error unknown_dtype(const Json& spelling) {
  return {ErrorKind::input,
          "its dtype {} is not numeric, or not one of bool, the 8- to 64-bit integers, bfloat16, "
          "float16 to float64, complex64 and complex128",
          excerpt(spelling)};
}

char separator_in(const Json& object, const char* key, const std::string& by_default) {
  const std::string separator = text_in(object, key, by_default);
  if (separator != "/" && separator != ".") throw bad_value(key, separator, R"("/" or ".")");
  return separator.front();
}

// Both name the type Chunking: after bare braces, g++ 12 would destroy its members twice on a
// throw.
Scheme parse_version_2(const Json& document) {
  const Json& dtype = required(document, "dtype");
  const auto encoding =
      dtype.is_string() ? parse_encoding(text_in(document, "dtype")) : std::nullopt;
  if (!encoding) throw unknown_dtype(dtype);

  Scheme scheme{.chunking = Chunking{*encoding, extents_in(document, "shape")},
                .separator = separator_in(document, "dimension_separator", ".")};
  Chunking& chunking = scheme.chunking;
  chunking.chunks = chunks_in(document, "chunks", chunking.shape);
  chunking.order = axis_order_in(required(document, "order"), chunking.shape.size());
  parse_filters(document, scheme);
  return scheme;
}

/// An extension may change what the chunks mean, unless it says otherwise.
void refuse_extensions(const Json& document) {
  static constexpr auto kKnown = std::to_array<std::string_view>(
      {"zarr_format", "node_type", "shape", "data_type", "chunk_grid", "chunk_key_encoding",
       "fill_value", "codecs", "attributes", "dimension_names", "storage_transformers"});
  for (const auto& [key, value] : document.items()) {
    if (std::ranges::count(kKnown, key) > 0 || member(value, "must_understand") == false) continue;
    throw Error(ErrorKind::input, "its extension {} is not supported", excerpt(key));
  }
  if (const Json& transformers = member(document, "storage_transformers"); !transformers.empty()) {
    throw Error(ErrorKind::input, "its storage transformers are not supported: {}",
                excerpt(transformers));
  }
}

Scheme parse_version_3(const Json& document) {
  refuse_extensions(document);
  const Extension type(required(document, "data_type"));
  const std::optional<DType> dtype = dtype_named(type.name);
  if (!dtype) throw unknown_dtype(type.name);

  const Extension grid(required(document, "chunk_grid"));
  if (grid.name != "regular") throw bad_value("chunk_grid", grid.name, "regular");
  const Extension keys(required(document, "chunk_key_encoding"));
  const bool has_prefix = keys.name == "default";
  if (!has_prefix && keys.name != "v2") {
    throw bad_value("chunk_key_encoding", keys.name, "default or v2");
  }

  Scheme scheme{.chunking = Chunking{{*dtype}, extents_in(document, "shape")},
                .key_prefix = has_prefix ? "c" : "",
                .separator = separator_in(*keys.settings, "separator", has_prefix ? "/" : ".")};
  Chunking& chunking = scheme.chunking;
  chunking.chunks = chunks_in(*grid.settings, "chunk_shape", chunking.shape);
  chunking.order = c_order(chunking.shape.size());
  parse_codecs(required(document, "codecs"), scheme);
  return scheme;
}

}  // namespace

Scheme parse_scheme(const Json& document, int version) {
  Scheme scheme = version == 2 ? parse_version_2(document) : parse_version_3(document);
  const DType dtype = scheme.chunking.encoding.dtype;
  const Json& stated = member(document, "fill_value");
  const auto fill = stated.is_null() ? Element(size_of(dtype)) : element_in(stated, dtype);
  if (!fill) throw bad_value("fill_value", stated, fmt::format("a value of {}", name_of(dtype)));
  scheme.chunking.fill = *fill;
  return scheme;
}

}  // namespace headrace::zarr
