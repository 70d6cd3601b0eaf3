#include "core/format/tiff/design.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <limits>

#include "core/format/chunk_choice.hpp"
#include "core/format/codec/compressors.hpp"
#include "core/format/dense.hpp"
#include "core/format/tiff/flavours.hpp"
#include "core/format/tiff/hyperstack.hpp"
#include "core/format/tiff/libtiff_codec.hpp"

namespace headrace::tiff {
namespace {

constexpr Index kClassicBytes = (4 * kGiB) - 1;
constexpr Index kLongestSide = std::numeric_limits<std::int32_t>::max();

template <class... Args>
Error refusal(const NewArray& array, fmt::format_string<Args...> format, Args&&... args) {
  return {ErrorKind::invalid, "{}: {}", array.spec.path,
          fmt::format(format, std::forward<Args>(args)...)};
}

bool is_ome_name(const std::string& path) {
  return std::ranges::any_of(std::array{".ome.tif", ".ome.tiff", ".ome.btf"},
                             [&](const char* end) { return boost::iends_with(path, end); });
}

/// As in tifffile, a last axis of 3 or 4 holds colours, and extents of 1 at the end make no pages.
Geometry geometry_for(const NewArray& array, bool is_plain) {
  if (array.dtype == DType::bfloat16) throw refusal(array, "TIFF has no bfloat16; cast the array");
  if (volume(array.shape) == 0) {
    throw refusal(array, "TIFF cannot hold the empty shape {}", to_string(array.shape));
  }
  Geometry geometry{array.dtype, array.dtype == DType::boolean ? 1 : 8 * size_of(array.dtype)};
  Shape shape = array.shape;
  const std::vector<std::string>& names = array.metadata.dimension_names;
  if (names.empty() || axis_letter(names.back()) != 'X') {
    const bool takes_colours = array.spec.imagej != true || array.dtype == DType::uint8;
    const bool is_named_sample = !names.empty() && axis_letter(names.back()) == 'S';
    if (shape.size() > 2 && takes_colours &&
        (shape.back() == 3 || shape.back() == 4 ||
         (is_named_sample && array.spec.imagej != true && shape.back() <= UINT16_MAX))) {
      geometry.extents[sample] = shape.back();
      shape.pop_back();
    }
    while (shape.size() > 2 && shape.back() == 1 && geometry.extents[sample] == 1 && is_plain) {
      shape.pop_back();
    }
  }
  if (!shape.empty()) geometry.extents[column] = shape.back();
  if (shape.size() > 1) geometry.extents[row] = shape[shape.size() - 2];
  if (std::ranges::max(geometry.extents) > kLongestSide) {
    throw refusal(array, "the sides of a page are limited to {}; reshape the array", kLongestSide);
  }
  return geometry;
}

std::uint16_t compression_for(const NewArray& array) {
  const std::string name = array.spec.compressor.value_or("none");
  if (name == "none") return COMPRESSION_NONE;
  if (name == "deflate" || name == "zlib" || name == "gzip") return COMPRESSION_ADOBE_DEFLATE;
  if (name == "lzw") return COMPRESSION_LZW;
  if (name == "packbits") return COMPRESSION_PACKBITS;
  if (name == "zstd" && array.spec.imagej == true) throw refusal(array, "ImageJ cannot read zstd");
  if (name == "zstd") return COMPRESSION_ZSTD;
  throw refusal(array, "TIFF's compressor is deflate, zstd, lzw, packbits or none, not '{}'", name);
}

CodecPointer codec_for(const NewArray& array, const Form& form) {
  const auto level = [&](Index usual, Index least, Index most) {
    const Index stated = array.spec.level.value_or(usual);
    if (stated >= least && stated <= most) return static_cast<int>(stated);
    throw refusal(array, "the level of {} goes from {} to {}, not {}", *array.spec.compressor,
                  least, most, stated);
  };
  if (form.compression == COMPRESSION_ADOBE_DEFLATE) return zlib_codec(level(4, 0, 9));
  if (form.compression == COMPRESSION_ZSTD) return zstd_codec(level(3, -7, 22), true);
  if (array.spec.level) throw refusal(array, "level needs the compressor deflate or zstd");
  if (!form.is_compressed()) return nullptr;
  return libtiff_codec(form.compression, form.geometry.stored_row_bytes());
}

/// `chunks` gives Y and X, or an extent for each axis. As wide as the page, they may be strips.
void cut_as_stated(const NewArray& array, const Placement& placement, Form& form) {
  constexpr Index kTileUnit = 16;
  Geometry& geometry = form.geometry;
  const Shape& stated = *array.spec.chunks;
  if (array.shape.size() < 2) throw refusal(array, "chunks needs two axes or more");
  PageIndex piece = geometry.piece(0);
  if (stated.size() == 1 || stated.size() == 2) {
    piece[row] = stated.front();
    piece[column] = stated.back();
  } else {
    const Shape extents = stated_extents(array, "chunks", stated);
    piece[row] = placement.within_page(stated)[row];
    piece[column] = placement.within_page(stated)[column];
    if (const Shape possible =
            placement.chunks({1, 1, placement.within_page(extents)[row],
                              placement.within_page(extents)[column], piece[sample]});
        extents != possible) {
      throw refusal(array, "a chunk lies within one page, so it could be {}, but not {}",
                    to_string(possible), to_string(extents));
    }
  }
  const auto suits_tiles = [](Index side) {
    return side > 0 && side % kTileUnit == 0 && side < kLongestSide;
  };
  if (suits_tiles(piece[row]) && suits_tiles(piece[column])) {
    if (array.spec.imagej == true)
      throw refusal(array, "ImageJ cannot read tiles; leave chunks out");
    geometry.tile = piece;
  } else if (piece[row] != 0 && (piece[column] < 0 || piece[column] >= geometry.extents[column])) {
    form.strip_rows =
        piece[row] < 0 ? geometry.extents[row] : std::min(piece[row], geometry.extents[row]);
  } else {
    throw refusal(
        array, "the sides of a tile are multiples of 16, not {} and {}; a width of -1 gives strips",
        piece[row], piece[column]);
  }
}

void check_pieces(const NewArray& array, const Design& design) {
  if (!design.is_flat()) design.chunking().check(array.spec.path, ErrorKind::invalid);
  if (design.piece_count() > kMaxTagBytes / 8) {
    throw refusal(array, "a page has {} chunks, past the limit of {}", design.piece_count(),
                  kMaxTagBytes / 8);
  }
}

/// The most that a directory and its tables take.
Index directory_bytes(const Design& design) {
  constexpr Index kEntries = 512;
  return kEntries + (16 * design.piece_count()) + (8 * design.form.geometry.extents[sample]);
}

void choose_size(const NewArray& array, Design& design) {
  const Index stored =
      design.codec ? design.codec->encoded_bound(design.piece_bytes()) : design.piece_bytes();
  const Index data = design.pages * (design.is_flat() ? design.form.geometry.stored_bytes()
                                                      : design.piece_count() * stored);
  const bool may_pass =
      design.data_offset + data + (design.pages * directory_bytes(design)) > kClassicBytes;
  design.directories = design.pages;
  design.is_bigtiff = array.spec.bigtiff.value_or(may_pass);
  if (may_pass && array.spec.imagej == true && array.spec.bigtiff != true && design.is_flat() &&
      design.data_offset + design.form.geometry.stored_bytes() <= kClassicBytes) {
    design.directories = 1;
    design.is_bigtiff = false;
  } else if (may_pass && !design.is_bigtiff && !design.codec) {
    throw refusal(array, "it passes 4 GiB, which needs bigtiff");
  }
  if (design.directories > kMaxPages) {
    throw refusal(array, "the shape {} makes {} pages, past the limit of {}; reshape the array",
                  to_string(array.shape), design.pages, kMaxPages);
  }
}

}  // namespace

Design::Design(NewArray array) : shape(array.shape), byte_order(byte_order_of(array.spec)) {
  constexpr Index kCodedStripBytes = 512 * kKiB;
  constexpr Index kFlatStripBytes = kGiB;  // Java holds less than 2 GiB in one array
  constexpr Index kDataAlignment = 256;
  const bool for_imagej = array.spec.imagej == true;
  const bool for_ome = is_ome_name(array.spec.path);
  if (for_imagej && for_ome) throw refusal(array, "an OME-TIFF cannot be an ImageJ hyperstack too");

  form = {.geometry = geometry_for(array, !for_imagej && !for_ome),
          .compression = compression_for(array)};
  const Geometry& geometry = form.geometry;
  placement = *Placement::of(shape, geometry);
  pages = volume(shape) / volume(geometry.shape());
  if (array.spec.chunks) cut_as_stated(array, placement, form);
  codec = codec_for(array, form);
  if (!array.spec.chunks) {
    form.strip_rows = band_rows(geometry, is_flat() ? kFlatStripBytes : kCodedStripBytes);
  }
  // Floats and 64 bits go without: tifffile by itself, and older Fiji, could not read them.
  if (codec && form.compression != COMPRESSION_PACKBITS && is_integer(array.dtype) &&
      geometry.bits < 64) {
    form.predictor = PREDICTOR_HORIZONTAL;
  }

  resolution = take_resolution(array.metadata.attributes);
  const auto first_within =
      static_cast<Index>(std::min(placement.axes().find_first_not_of('Q'), shape.size()));
  const Shape outer(shape.begin(), shape.begin() + first_within);
  if (for_imagej) {
    description = imagej_description(array, geometry, outer);
  } else {
    description = for_ome ? ome_description(array, geometry, outer) : shaped_description(array);
  }
  check_pieces(array, *this);
  data_offset = round_up(directory_bytes(*this) + std::ssize(description), kDataAlignment);
  choose_size(array, *this);
}

}  // namespace headrace::tiff
