#include "core/format/zarr/compressor.hpp"

#include "core/format/codec/compressors.hpp"
#include "core/format/codec/zstd_memory.hpp"

namespace headrace::zarr {
namespace {

int level_of(const OutputSpec& spec, int least, int usual, int most) {
  const Index level = spec.level.value_or(usual);
  if (level >= least && level <= most) return static_cast<int>(level);
  throw Error(ErrorKind::invalid, "{}: the level of {} is from {} to {}, not {}", spec.path,
              spec.compressor.value_or("zstd"), least, most, level);
}

Compressor named(const char* name, Json settings, CodecPointer codec, int version) {
  if (version == 3) return {std::move(codec), {{"name", name}, {"configuration", settings}}};
  settings["id"] = name;
  return {std::move(codec), settings};
}

/// Without a checksum, zstd lets most damage pass. Version 2 has no agreed way to mention one, and
/// readers need none.
Compressor zstd(const OutputSpec& spec, int version, Index chunk_bytes) {
  const int level = level_of(spec, -100, 1, 22);
  Json settings{{"level", level}};
  if (version == 3) settings["checksum"] = true;
  Compressor compressor = named("zstd", settings, zstd_codec(level, true), version);
  compressor.own_bytes = zstd_encoder_bytes(level, chunk_bytes);
  return compressor;
}

Compressor deflate(const char* name, CodecPointer (*make)(int), const OutputSpec& spec,
                   int version) {
  const int level = level_of(spec, 0, 1, 9);
  return named(name, {{"level", level}}, make(level), version);
}

Compressor blosc(const std::string& inner, bool shuffles, const NewArray& array, int version) {
  using Shuffle = BloscSettings::Shuffle;
  const BloscSettings chosen{inner, level_of(array.spec, 0, 5, 9),
                             shuffles ? Shuffle::bytes : Shuffle::none, size_of(array.dtype)};
  Json settings{{"cname", inner}, {"clevel", chosen.level}, {"blocksize", 0}};
  if (version == 2) {
    settings["shuffle"] = shuffles ? 1 : 0;
  } else {
    settings["shuffle"] = shuffles ? "shuffle" : "noshuffle";
    settings["typesize"] = chosen.element_bytes;
  }
  return named("blosc", settings, blosc_codec(chosen), version);
}

}  // namespace

std::optional<Compressor> compressor_for(const NewArray& array, int version, Index chunk_bytes) {
  constexpr Index kMostForBlosc = (2 * kGiB) - kKiB;
  const OutputSpec& spec = array.spec;
  const std::string name = spec.compressor.value_or("zstd");
  if (name == "none") {
    if (!spec.level) return std::nullopt;
    throw Error(ErrorKind::invalid, "{}: without a compressor there is no level", spec.path);
  }
  if (name == "zstd") return zstd(spec, version, chunk_bytes);
  if (name == "gzip") return deflate("gzip", gzip_codec, spec, version);
  if (name == "zlib" && version == 2) return deflate("zlib", zlib_codec, spec, version);

  // By themselves, lz4, and zlib in version 3, are extensions that only Python reads.
  const bool is_wrapped = name == "lz4" || name == "zlib";
  if (!is_wrapped && name != "blosc" && name != "blosc-zstd") {
    throw Error(ErrorKind::invalid,
                "{}: the compressor of Zarr is zstd, blosc, blosc-zstd, gzip, zlib, lz4 or none, "
                "not '{}'",
                spec.path, name);
  }
  if (chunk_bytes > kMostForBlosc) {
    throw Error(ErrorKind::invalid, "{}: {} takes chunks under 2GiB, not of {} bytes", spec.path,
                name, chunk_bytes);
  }
  if (is_wrapped) return blosc(name, false, array, version);
  return blosc(name == "blosc" ? "lz4" : "zstd", true, array, version);
}

}  // namespace headrace::zarr
