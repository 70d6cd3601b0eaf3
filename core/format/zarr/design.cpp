#include "core/format/zarr/design.hpp"

#include <algorithm>
#include <cmath>

#include "core/format/chunk_choice.hpp"
#include "core/format/dense.hpp"
#include "core/format/zarr/attributes.hpp"
#include "core/format/zarr/compressor.hpp"

namespace headrace::zarr {
namespace {

/// The index of a shard is held in memory while it is written.
constexpr Index kMostPiecesWritten = Index{1} << 20;

/// The nearest in proportion.
Index divisor_near(Index goal, Index number) {
  const auto distance = [&](Index n) {
    return std::abs(std::log(static_cast<double>(n) / static_cast<double>(goal)));
  };
  Index best = 1;
  for (Index small = 1; small * small <= number; ++small) {
    if (number % small == 0) best = std::ranges::min({best, small, number / small}, {}, distance);
  }
  return best;
}

void check_elements(const NewArray& array, const Shape& shards) {
  try {
    check_shape(shards);
  } catch (const Error& error) {
    throw Error(ErrorKind::invalid, "{}: shards: {}", array.spec.path, error.what());
  }
}

void choose_shards(const NewArray& array, Chunking& chunking) {
  const OutputSpec& spec = array.spec;
  Shape& chunks = chunking.chunks;
  Shape& shards = chunking.shards = stated_extents(array, "shards", *spec.shards);
  check_elements(array, shards);
  if (!spec.chunks) {
    NewArray one_shard = array;
    one_shard.shape = shards;
    chunks = chunks_for(one_shard);
  }
  for (Axis axis = 0; axis < shards.size(); ++axis) {
    if ((*spec.shards)[std::min(axis, spec.shards->size() - 1)] < 0) {
      shards[axis] = round_up(shards[axis], chunks[axis]);
    }
    if (!spec.chunks) chunks[axis] = divisor_near(chunks[axis], shards[axis]);
    if (shards[axis] % chunks[axis] == 0) continue;
    throw Error(ErrorKind::invalid, "{}: shards of {} are not multiples of the chunks of {}",
                spec.path, to_string(shards), to_string(chunks));
  }
  check_elements(array, shards);
  if (const Index count = volume(shards) / volume(chunks); count > kMostPiecesWritten) {
    throw Error(ErrorKind::invalid, "{}: a shard would have {} chunks, past the limit of {}",
                spec.path, count, kMostPiecesWritten);
  }
}

Chunking chunking_of(const NewArray& array, int version) {
  const OutputSpec& spec = array.spec;
  Chunking chunking{.encoding = {array.dtype, byte_order_of(spec)},
                    .shape = array.shape,
                    .chunks = chunks_for(array),
                    .order = c_order(array.shape.size())};
  if (is_fortran(spec.order, spec.path)) std::ranges::reverse(chunking.order);
  chunking.check(spec.path, ErrorKind::invalid);
  if (!spec.shards) return chunking;
  if (version == 2) throw Error(ErrorKind::invalid, "{}: shards need zarr_format 3", spec.path);
  choose_shards(array, chunking);
  chunking.check(spec.path, ErrorKind::invalid);
  return chunking;
}

void check_names_differ(const OutputSpec& spec) {
  const auto names = spec.dimension_names.value_or(std::vector<std::string>());
  for (const std::string& name : names) {
    if (name.empty() || std::ranges::count(names, name) == 1) continue;
    throw Error(ErrorKind::invalid,
                "{}: dimension_names has '{}' twice, which TensorStore cannot open", spec.path,
                name);
  }
}

Json extension(const char* name, const Json& settings) {
  return {{"name", name}, {"configuration", settings}};
}

Json bytes_codec(std::endian byte_order) {
  return extension("bytes", {{"endian", byte_order == std::endian::big ? "big" : "little"}});
}

Json codecs_of(const Chunking& chunking, const std::optional<Compressor>& compressor) {
  Json codecs = Json::array();
  if (!std::ranges::is_sorted(chunking.order)) {
    codecs.push_back(extension("transpose", {{"order", chunking.order}}));
  }
  codecs.push_back(bytes_codec(chunking.encoding.byte_order));
  if (compressor) codecs.push_back(compressor->json);
  if (chunking.shards.empty()) return codecs;
  const Json checksum{{"name", "crc32c"}};
  return Json::array(
      {extension("sharding_indexed",
                 {{"chunk_shape", chunking.chunks},
                  {"codecs", codecs},
                  {"index_codecs", Json::array({bytes_codec(std::endian::little), checksum})},
                  {"index_location", "end"}})});
}

Json fill_value_of(const Chunking& chunking) {
  return quoted(json_of(chunking.fill, chunking.encoding.dtype));
}

Documents version_3(const Chunking& chunking, const std::optional<Compressor>& compressor,
                    const StoredMetadata& metadata) {
  const Shape& grid = chunking.shards.empty() ? chunking.chunks : chunking.shards;
  Json array{{"zarr_format", 3},
             {"node_type", "array"},
             {"shape", chunking.shape},
             {"data_type", name_of(chunking.encoding.dtype)},
             {"chunk_grid", extension("regular", {{"chunk_shape", grid}})},
             {"chunk_key_encoding", extension("default", {{"separator", "/"}})},
             {"fill_value", fill_value_of(chunking)},
             {"codecs", codecs_of(chunking, compressor)},
             // TensorStore reads this file, and takes nothing but valid JSON.
             {"attributes", quoted(metadata.attributes)}};
  if (!metadata.dimension_names.is_null()) array["dimension_names"] = metadata.dimension_names;
  return {{kNodeFile, array}};
}

Documents version_2(const Chunking& chunking, const std::optional<Compressor>& compressor,
                    const StoredMetadata& metadata) {
  const bool is_bfloat16 = chunking.encoding.dtype == DType::bfloat16;
  const Json array{{"zarr_format", 2},
                   {"shape", chunking.shape},
                   {"chunks", chunking.chunks},
                   {"dtype", is_bfloat16 ? "bfloat16" : type_string(chunking.encoding)},
                   // xarray would take any other for a mark of missing data.
                   {"fill_value", metadata.fill ? fill_value_of(chunking) : Json()},
                   {"order", std::ranges::is_sorted(chunking.order) ? "C" : "F"},
                   {"filters", nullptr},
                   {"compressor", compressor ? compressor->json : Json()},
                   {"dimension_separator", "."}};
  return {{kArrayFile, array}, {kAttributesFile, metadata.attributes}};
}

Scheme scheme_of(const Chunking& chunking, const std::optional<Compressor>& compressor,
                 int version) {
  Scheme scheme{.chunking = chunking,
                .key_prefix = version == 3 ? "c" : "",
                .separator = version == 3 ? '/' : '.',
                .encoder_bytes = compressor ? compressor->own_bytes : 0};
  if (compressor) scheme.codecs = CodecChain({compressor->codec}, chunking.chunk_bytes());
  if (!chunking.shards.empty()) {
    scheme.shardings.push_back({chunking.shards, chunking.chunks, c_order(chunking.shape.size())});
  }
  return scheme;
}

}  // namespace

Design design_of(const NewArray& array, int version, bool in_group) {
  if (version == 2 && array.dtype == DType::bfloat16 && array.spec.byte_order == "big") {
    throw Error(ErrorKind::invalid, "{}: big-endian bfloat16 needs zarr_format 3", array.spec.path);
  }
  if (version == 3) check_names_differ(array.spec);
  const StoredMetadata metadata =
      stored_metadata(array.metadata, array.dtype, array.shape, version, in_group);
  Chunking chunking = chunking_of(array, version);
  chunking.fill = metadata.fill.value_or(Element(size_of(array.dtype)));
  const auto compressor = compressor_for(array, version, chunking.chunk_bytes());
  return {scheme_of(chunking, compressor, version),
          (version == 3 ? version_3 : version_2)(chunking, compressor, metadata)};
}

}  // namespace headrace::zarr
