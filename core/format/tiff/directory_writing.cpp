#include "core/format/tiff/directory_writing.hpp"

#include <algorithm>

#include "core/format/tiff/samples.hpp"

namespace headrace::tiff {
namespace {

bool set_samples(TIFF* tiff, const Geometry& geometry) {
  const auto samples = static_cast<int>(geometry.extents[sample]);
  const bool is_rgb = (samples == 3 || samples == 4) && kind_of(geometry.dtype) != Kind::complex;
  const std::vector<std::uint16_t> extra(samples - (is_rgb ? 3 : 1),
                                         is_rgb ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
  return TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, static_cast<int>(geometry.bits)) != 0 &&
         TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, sample_format_of(geometry.dtype)) != 0 &&
         TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, samples) != 0 &&
         TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) != 0 &&
         TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC,
                      is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK) != 0 &&
         (extra.empty() || TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extra.size()),
                                        extra.data()) != 0);
}

bool set_tags(TIFF* tiff, const Design& design, bool is_first) {
  const Form& form = design.form;
  const Geometry& geometry = form.geometry;
  bool all_set = set_samples(tiff, geometry);
  const auto set = [&](std::uint32_t tag, auto value) {
    all_set &= TIFFSetField(tiff, tag, value) != 0;
  };
  const auto set_number = [&](std::uint32_t tag, Index value) {
    set(tag, static_cast<std::uint32_t>(value));
  };
  set_number(TIFFTAG_IMAGEWIDTH, geometry.extents[column]);
  set_number(TIFFTAG_IMAGELENGTH, geometry.extents[row]);
  set_number(geometry.tile ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, form.piece()[row]);
  if (geometry.tile) set_number(TIFFTAG_TILEWIDTH, form.piece()[column]);
  set_number(TIFFTAG_COMPRESSION, form.compression);
  if (form.predictor != PREDICTOR_NONE) set_number(TIFFTAG_PREDICTOR, form.predictor);
  set(TIFFTAG_XRESOLUTION, design.resolution.x);
  set(TIFFTAG_YRESOLUTION, design.resolution.y);
  set(TIFFTAG_RESOLUTIONUNIT, design.resolution.unit);
  if (is_first) set(TIFFTAG_IMAGEDESCRIPTION, design.description.c_str());
  return all_set;
}

}  // namespace

void write_directories(const File& file, const Design& design, Index data_end,
                       const std::function<Extent(Index page, Index piece)>& extent_of) {
  const auto read = [&](Index offset, Bytes to) {
    const std::string bytes = file.read(offset, std::ssize(to));
    std::ranges::copy(std::as_bytes(std::span(bytes)), to.begin());
  };
  const auto write = [&](Index offset, ConstBytes bytes) {
    if (offset < data_end && offset + std::ssize(bytes) > design.data_offset) {
      throw Error(ErrorKind::internal, "a TIFF directory would overwrite data");
    }
    file.write(offset, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  };
  Handle handle({read, write}, fmt::format("w{}{}", design.is_bigtiff ? "8" : "",
                                           design.byte_order == std::endian::big ? 'b' : 'l'));
  TIFF* const tiff = handle.get();
  const std::string path = file.path();
  handle.require_written(tiff != nullptr, path);

  for (Index page = 0; page < design.directories; ++page) {
    // The data is in place already, so this fills libtiff's tables rather than handing it over.
    std::uint64_t* offsets = nullptr;
    std::uint64_t* counts = nullptr;
    handle.require_written(set_tags(tiff, design, page == 0) && TIFFSetupStrips(tiff) != 0 &&
                               TIFFGetField(tiff, TIFFTAG_STRIPOFFSETS, &offsets) != 0 &&
                               TIFFGetField(tiff, TIFFTAG_STRIPBYTECOUNTS, &counts) != 0,
                           path);
    for (Index piece = 0; piece < design.piece_count(); ++piece) {
      const Extent extent = extent_of(page, piece);
      offsets[piece] = extent.offset;
      counts[piece] = extent.bytes;
    }
    if (page == 1) handle.move_end(data_end);
    handle.require_written(TIFFWriteDirectory(tiff) != 0, path);
  }
}

}  // namespace headrace::tiff
