#include "core/format/hdf5/filters.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/format/codec/compressors.hpp"
#include "core/format/codec/shuffle.hpp"
#include "core/format/hdf5/codecs.hpp"

namespace headrace::hdf5 {
namespace {

using Compressor = BitshuffleSettings::Compressor;

// As The HDF Group has registered them.
constexpr int kDeflate = 1;
constexpr int kShuffle = 2;
constexpr int kFletcher32 = 3;
constexpr int kLzf = 32000;
constexpr int kBlosc = 32001;
constexpr int kLz4 = 32004;
constexpr int kBitshuffle = 32008;
constexpr int kZstd = 32015;

std::string foreign_name(int id) {
  static const std::map<int, std::string> kNames{
      {4, "szip"},    {5, "nbit"},   {6, "scaleoffset"}, {307, "bzip2"},
      {32013, "zfp"}, {32017, "sz"}, {32024, "sz3"},     {32026, "blosc2"}};
  const auto known = kNames.find(id);
  return known != kNames.end() ? fmt::format("{} ({})", id, known->second) : std::to_string(id);
}

/// Null where there is none.
CodecPointer codec_for(const Filter& filter) {
  const auto value = [&](std::size_t i) { return i < filter.values.size() ? filter.values[i] : 0; };
  const auto level = [&](std::size_t i) { return static_cast<int>(value(i)); };
  switch (filter.id) {
    case kDeflate:
      return zlib_codec(level(0));
    case kShuffle:
      return value(0) > 0 ? shuffle_codec(value(0)) : nullptr;
    case kFletcher32:
      return fletcher32_codec();
    case kLzf:
      return lzf_codec();
    case kBlosc:
      return blosc_codec({.level = level(4), .element_bytes = value(2)});
    case kLz4:
      return blocked_lz4_codec();
    case kZstd:
      return zstd_codec(level(0), true);
    case kBitshuffle:
      if (value(2) == 0 || value(2) > kMiB || value(4) == 1 || value(4) > 3) return nullptr;
      return bitshuffle_codec({value(2), value(3), static_cast<Compressor>(value(4)), level(5)});
    default:
      return nullptr;
  }
}

struct Choice {
  std::string_view name;
  unsigned usual_level = 0;
  unsigned lowest_level = 0;
  unsigned highest_level = 0;  // 0 where it has no levels
};

constexpr std::array<Choice, 8> kChoices{{{"none"},
                                          {"gzip", 4, 0, 9},
                                          {"zlib", 4, 0, 9},
                                          {"zstd", 3, 1, 22},
                                          {"lz4"},
                                          {"blosc", 5, 0, 9},
                                          {"bitshuffle-lz4"},
                                          {"bitshuffle-zstd", 3, 1, 22}}};

const Choice& choice_of(const OutputSpec& spec, std::string_view name) {
  const auto* choice = std::ranges::find(kChoices, name, &Choice::name);
  if (choice != kChoices.end()) return *choice;
  std::vector<std::string_view> names;
  std::ranges::transform(kChoices, std::back_inserter(names), &Choice::name);
  throw Error(ErrorKind::invalid, "{}: compressor is one of {}, perhaps with +fletcher32, not '{}'",
              spec.path, fmt::join(names, ", "), name);
}

unsigned level_of(const OutputSpec& spec, const Choice& choice) {
  if (!spec.level) return choice.usual_level;
  if (choice.highest_level == 0) {
    throw Error(ErrorKind::invalid, "{}: the compressor {} has no level", spec.path, choice.name);
  }
  if (*spec.level < choice.lowest_level || *spec.level > choice.highest_level) {
    throw Error(ErrorKind::invalid, "{}: the level of {} is from {} to {}, not {}", spec.path,
                choice.name, choice.lowest_level, choice.highest_level, *spec.level);
  }
  return *spec.level;
}

std::vector<Filter> compressing_filters(const NewArray& array, const Choice& choice,
                                        Index chunk_bytes) {
  const unsigned level = level_of(array.spec, choice);
  const auto size = static_cast<unsigned>(size_of(array.dtype));
  const auto bitshuffle = [&](Compressor compressor) {
    return Filter{kBitshuffle, {0, 4, size, 0, static_cast<unsigned>(compressor), level}};
  };
  if (choice.name == "none") return {};
  if (choice.name == "bitshuffle-lz4") return {bitshuffle(Compressor::lz4)};
  if (choice.name == "bitshuffle-zstd") return {bitshuffle(Compressor::zstd)};
  // The last two ask other writers for a shuffle and LZ4, which are our codec's defaults.
  if (choice.name == "blosc") {
    return {{kBlosc, {2, 2, size, static_cast<unsigned>(chunk_bytes), level, 1, 1}}};
  }
  std::vector<Filter> filters;
  if (size > 1) filters.push_back({kShuffle, {size}});
  const int deflate_or_zstd = choice.name == "zstd" ? kZstd : kDeflate;
  filters.push_back({choice.name == "lz4" ? kLz4 : deflate_or_zstd, {level}});
  return filters;
}

}  // namespace

CodecChain codecs_for(const std::vector<Filter>& filters, Index chunk_bytes,
                      const std::string& where) {
  std::vector<CodecPointer> codecs;
  for (const Filter& filter : filters) {
    if (codecs.emplace_back(codec_for(filter))) continue;
    throw Error(ErrorKind::input,
                "{} needs an unknown codec: the HDF5 filter {}, with the settings [{}]", where,
                foreign_name(filter.id), fmt::join(filter.values, ", "));
  }
  return {std::move(codecs), chunk_bytes};
}

std::vector<Filter> filters_for(const NewArray& array, Index chunk_bytes) {
  constexpr std::string_view kWithChecksum = "+fletcher32";
  std::string name = array.spec.compressor.value_or("none");
  const bool has_checksum = name.ends_with(kWithChecksum);
  if (has_checksum) name.resize(name.size() - kWithChecksum.size());
  std::vector<Filter> filters =
      compressing_filters(array, choice_of(array.spec, name), chunk_bytes);
  if (has_checksum) filters.push_back({kFletcher32});
  return filters;
}

}  // namespace headrace::hdf5
