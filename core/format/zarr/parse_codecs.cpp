#include "core/format/zarr/parse_codecs.hpp"

#include <algorithm>
#include <utility>

#include "core/format/codec/compressors.hpp"
#include "core/format/codec/crc32c.hpp"
#include "core/format/codec/delta.hpp"
#include "core/format/codec/shuffle.hpp"

namespace headrace::zarr {
namespace {

using Codecs = std::vector<CodecPointer>;

constexpr std::string_view kNumcodecs = "numcodecs.";

Error unknown_codec(const std::string& name) {
  return {ErrorKind::input,
          "its codec {} is not supported; Headrace reads zstd, blosc, gzip, zlib, lz4, crc32c, "
          "shuffle, delta, bitround, quantize, transpose and sharding_indexed",
          excerpt(name)};
}

Error unknown_settings(const std::string& name, const Json& settings) {
  return {ErrorKind::input, "its codec {} is not supported with the settings {}", excerpt(name),
          excerpt(settings)};
}

std::vector<Extension> extensions_in(const Json& list, std::string_view key) {
  if (!list.is_null() && !list.is_array()) throw bad_value(key, list, "a list");
  if (list.size() >= CodecChain::kMostCodecs) {
    throw Error(ErrorKind::input, "it has {} {}, past the limit of {}", list.size(), key,
                CodecChain::kMostCodecs - 1);
  }
  return {list.begin(), list.end()};
}

bool takes_elements(std::string_view name) {
  return name == "delta" || name == "bitround" || name == "quantize";
}

/// Rounding needs no undoing.
void add_element_codec(const Extension& codec, DType dtype, Codecs& codecs) {
  const std::string own = type_string({dtype, std::endian::native});
  const std::string decoded = text_in(*codec.settings, "dtype", own);
  const std::optional<Encoding> encoding = parse_encoding(decoded);
  if (!encoding || encoding != parse_encoding(text_in(*codec.settings, "astype", decoded))) {
    throw unknown_settings(codec.name, *codec.settings);
  }
  if (codec.name != "delta") return;
  codecs.push_back(delta_codec(encoding->dtype));
  if (!codecs.back() || encoding->byte_order != std::endian::native) {
    throw unknown_settings(codec.name, *codec.settings);
  }
}

CodecPointer byte_codec(const Extension& codec) {
  constexpr int kUsualElementBytes = 4;
  const auto& [name, settings] = codec;
  if (name == "zstd") return zstd_codec(0, false);
  if (name == "blosc") return blosc_codec({});
  if (name == "gzip") return gzip_codec(0);
  if (name == "zlib") return zlib_codec(0);
  if (name == "lz4") return lz4_codec();
  if (name == "crc32c") {
    if (text_in(*settings, "location", "end") == "end") return crc32c_codec();
  } else if (name == "shuffle") {
    const Json& size = member(*settings, "elementsize");
    if (size.is_null()) return shuffle_codec(kUsualElementBytes);
    if (size.is_number_integer()) return shuffle_codec(size.get<Index>());
  } else {
    throw unknown_codec(name);
  }
  throw unknown_settings(name, *settings);
}

CodecChain chain_of(Codecs codecs, Index bytes) {
  if (bytes > kMaxChunkBytes) {
    throw Error(ErrorKind::input, "its chunks decode to {} bytes, past the limit of {}", bytes,
                size_flag(kMaxChunkBytes));
  }
  return {std::move(codecs), bytes};
}

std::endian byte_order_in(const Json& settings) {
  const std::string word = text_in(settings, "endian", "little");
  if (word != "little" && word != "big") throw bad_value("endian", word, "little or big");
  return word == "big" ? std::endian::big : std::endian::little;
}

void transpose(const Json& settings, AxisOrder& order) {
  AxisOrder next = axis_order_in(required(settings, "order"), order.size());
  for (Axis& axis : next) axis = order[axis];
  order = std::move(next);
}

Sharding sharding_in(const Json& settings, const Chunking& chunking) {
  Sharding sharding{.shape = chunking.chunks, .piece = chunking.chunks, .order = chunking.order};
  const Shape transposed = chunks_in(settings, "chunk_shape", sharding.shape);
  for (Axis place = 0; place < transposed.size(); ++place) {
    const Axis axis = sharding.order[place];
    sharding.piece[axis] = transposed[place];
    if (sharding.shape[axis] % sharding.piece[axis] == 0) continue;
    throw Error(ErrorKind::input, "its chunks of {} do not divide its shards of {}",
                to_string(transposed), to_string(sharding.shape));
  }
  if (sharding.pieces() > Sharding::kMostPieces) {
    throw Error(ErrorKind::input, "its shards have {} chunks each, past the limit of {}",
                sharding.pieces(), Sharding::kMostPieces);
  }

  const std::string location = text_in(settings, "index_location", "end");
  sharding.index_first = location == "start";
  if (!sharding.index_first && location != "end") {
    throw bad_value("index_location", location, "start or end");
  }
  const Json& list = required(settings, "index_codecs");
  const std::vector<Extension> codecs = extensions_in(list, "index_codecs");
  sharding.has_checksum = codecs.size() == 2 && codecs.back().name == "crc32c";
  if (codecs.size() != (sharding.has_checksum ? 2 : 1) || codecs.front().name != "bytes") {
    throw bad_value("index_codecs", list, "bytes, with or without crc32c");
  }
  sharding.byte_order = byte_order_in(*codecs.front().settings);
  return sharding;
}

/// Adds a level of shards, and all that lies within them.
void parse_shards(const Json& settings, Codecs of_the_whole, Scheme& scheme) {
  constexpr Index kFarPastAnyLimit = 32 * kMaxChunkBytes;
  const std::size_t level = scheme.shardings.size();
  scheme.shardings.push_back(sharding_in(settings, scheme.chunking));
  scheme.chunking.chunks = scheme.shardings.back().piece;
  parse_codecs(required(settings, "codecs"), scheme);

  const bool is_innermost = level + 1 == scheme.shardings.size();
  const CodecChain& inner = is_innermost ? scheme.codecs : scheme.shardings[level + 1].codecs;
  Sharding& sharding = scheme.shardings[level];
  sharding.most_bytes = sharding.index_bytes() +
                        (sharding.pieces() * std::min(inner.encoded_bound(), kFarPastAnyLimit));
  sharding.codecs = of_the_whole.empty() ? CodecChain({}, sharding.most_bytes)
                                         : chain_of(std::move(of_the_whole), sharding.most_bytes);
}

}  // namespace

Extension::Extension(const Json& value)
    : name(value.is_string() ? value.get<std::string>()
                             : text_in(value, value.contains("id") ? "id" : "name")),
      settings(value.contains("id") ? &value : &member(value, "configuration")) {
  if (name.starts_with(kNumcodecs)) name.erase(0, kNumcodecs.size());
}

Shape chunks_in(const Json& object, const char* key, const Shape& shape) {
  Shape chunks = extents_in(object, key);
  // Some writers give an empty axis chunks of 0.
  for (Axis axis = 0; axis < std::min(chunks.size(), shape.size()); ++axis) {
    if (shape[axis] == 0 && chunks[axis] == 0) chunks[axis] = 1;
  }
  if (chunks.size() != shape.size() || volume(chunks) == 0) {
    throw bad_value(key, chunks, "a positive extent for each axis of " + to_string(shape));
  }
  check_shape(chunks);
  return chunks;
}

AxisOrder axis_order_in(const Json& value, std::size_t rank) {
  AxisOrder order = c_order(rank);
  if (value == "C") return order;
  if (value == "F") return {order.rbegin(), order.rend()};
  const auto is_listed = [&](Axis axis) {
    return std::count(value.begin(), value.end(), axis) == 1;
  };
  if (!value.is_array() || value.size() != rank || !std::ranges::all_of(order, is_listed)) {
    throw bad_value("order", value, "C, F or an order of the axes");
  }
  return value;
}

void parse_filters(const Json& document, Scheme& scheme) {
  std::vector<Extension> steps = extensions_in(member(document, "filters"), "filters");
  if (const Json& last = member(document, "compressor"); !last.is_null()) steps.emplace_back(last);
  Codecs codecs;
  for (const Extension& step : steps) {
    takes_elements(step.name) ? add_element_codec(step, scheme.chunking.encoding.dtype, codecs)
                              : codecs.push_back(byte_codec(step));
  }
  scheme.codecs = chain_of(std::move(codecs), scheme.chunking.chunk_bytes());
}

// First come codecs from arrays to arrays, then one from an array to bytes, then those of bytes.
void parse_codecs(const Json& list, Scheme& scheme) {
  Chunking& chunking = scheme.chunking;
  const std::vector<Extension> steps = extensions_in(list, "codecs");
  Codecs codecs;
  bool is_transposed = chunking.order != c_order(chunking.order.size());
  auto step = steps.begin();
  for (; step != steps.end() && (step->name == "transpose" || takes_elements(step->name)); ++step) {
    is_transposed = is_transposed || step->name == "transpose";
    step->name == "transpose" ? transpose(*step->settings, chunking.order)
                              : add_element_codec(*step, chunking.encoding.dtype, codecs);
  }
  if (step == steps.end()) throw Error(ErrorKind::input, "its codecs lack 'bytes'");

  const bool is_sharded = step->name == "sharding_indexed";
  if (!is_sharded && step->name != "bytes") {
    throw Error(ErrorKind::input, "it has the codec {} where 'bytes' should be",
                byte_codec(*step)->name());
  }
  if (!is_sharded && size_of(chunking.encoding.dtype) > 1) {
    chunking.encoding.byte_order = byte_order_in(*step->settings);
  }
  if (!codecs.empty() &&
      (is_sharded || is_transposed || chunking.encoding.byte_order != std::endian::native)) {
    throw Error(
        ErrorKind::input,
        "its codec delta is not supported before sharding, or with transpose or big-endian");
  }
  std::transform(step + 1, steps.end(), std::back_inserter(codecs), byte_codec);
  if (is_sharded) {
    parse_shards(*step->settings, std::move(codecs), scheme);
  } else {
    scheme.codecs = chain_of(std::move(codecs), chunking.chunk_bytes());
  }
}

}  // namespace headrace::zarr
