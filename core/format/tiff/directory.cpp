#include "core/format/tiff/directory.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <string_view>
#include <utility>

#include "core/format/dense.hpp"
#include "core/format/tiff/samples.hpp"

namespace headrace::tiff {
namespace {

constexpr std::uint16_t kCompressionPng = 34933;

bool mentions(const std::string& text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words,
                             [&](auto word) { return text.find(word) != std::string::npos; });
}

/// libtiff goes on without a tag that it cannot read, and pads a table that is too short.
bool loses_data(const std::string& complaint) {
  return mentions(complaint, {"tag ignored"}) &&
         mentions(complaint, {"Offsets\"", "ByteCounts\"", "\"FillOrder", "\"JPEGTables"}) &&
         !mentions(complaint, {"\"Free"});
}

/// Decoders make up what they cannot decode, and only warn. These few warnings mean no harm.
bool is_harmless(const std::string& complaint) {
  return mentions(complaint, {"Old-style LZW", "progressive", "JPEG strip size exceeds"});
}

bool takes_predictor(std::uint16_t compression) {
  constexpr std::array kLossless{COMPRESSION_LZW,     COMPRESSION_ADOBE_DEFLATE,
                                 COMPRESSION_DEFLATE, COMPRESSION_PACKBITS,
                                 COMPRESSION_LZMA,    COMPRESSION_ZSTD};
  return std::ranges::count(kLossless, compression) > 0;
}

bool suits_predictor(const Form& form) {
  const Kind kind = kind_of(form.geometry.dtype);
  if (form.predictor == PREDICTOR_NONE) return true;
  if (form.geometry.is_packed() || kind == Kind::complex) return false;
  return form.predictor == PREDICTOR_HORIZONTAL ||
         (form.predictor == PREDICTOR_FLOATINGPOINT && kind == Kind::floating);
}

}  // namespace

// The mode says: do not map the file, and do not cut long strips into shorter ones.
Directory::Directory(Source& source, Index offset, Index page, Tables tables)
    : source_(&source),
      page_(page),
      handle_(source.beginning_at(offset), tables == Tables::read ? "rmc" : "rmcO") {
  check(handle_.get() != nullptr);
}

bool Directory::advance() {
  if (TIFFLastDirectory(handle_.get()) != 0) return false;
  if (++page_ == kMaxPages) {
    throw Error(ErrorKind::input, "{} has pages past the limit of {}",
                source_->file().path().string(), kMaxPages);
  }
  check(TIFFReadDirectory(handle_.get()) != 0);
  return true;
}

Index Directory::offset() const { return static_cast<Index>(TIFFCurrentDirOffset(handle_.get())); }

Form Directory::form() const {
  const auto word = [&](std::uint32_t tag) { return field<std::uint16_t>(tag); };
  const auto length = [&](std::uint32_t tag) { return Index{field<std::uint32_t>(tag)}; };
  const bool is_planar = word(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const Index samples = word(TIFFTAG_SAMPLESPERPIXEL);
  const Index bits = word(TIFFTAG_BITSPERSAMPLE);
  const std::optional<DType> dtype = dtype_of(word(TIFFTAG_SAMPLEFORMAT), bits);

  Form form{.compression = word(TIFFTAG_COMPRESSION),
            .has_reversed_bits = word(TIFFTAG_FILLORDER) == FILLORDER_LSB2MSB,
            .is_reduced = (length(TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE) != 0,
            .subdirectories = std::ssize(subdirectories())};
  Geometry& geometry = form.geometry;
  geometry = {dtype.value_or(DType::uint8),
              bits,
              {is_planar ? samples : 1, length(TIFFTAG_IMAGEDEPTH), length(TIFFTAG_IMAGELENGTH),
               length(TIFFTAG_IMAGEWIDTH), is_planar ? 1 : samples}};
  if (TIFFIsTiled(handle_.get()) != 0) {
    geometry.tile = {1, length(TIFFTAG_TILEDEPTH), length(TIFFTAG_TILELENGTH),
                     length(TIFFTAG_TILEWIDTH), geometry.extents[sample]};
  } else {
    form.strip_rows = std::min(length(TIFFTAG_ROWSPERSTRIP), geometry.extents[row]);
  }
  for (const PageIndex& extents : {geometry.extents, form.piece()}) {
    check_shape_of(source_->file(), Shape(extents.begin(), extents.end()), ErrorKind::input);
    if (std::ranges::count(extents, 0) == 0) continue;
    throw Error(ErrorKind::input, "{}: page {} has no pixels", source_->file().path().string(),
                page_);
  }
  if (takes_predictor(form.compression)) {
    form.predictor = source_->integer(offset(), TIFFTAG_PREDICTOR, PREDICTOR_NONE);
  }
  form.problem = dtype ? problem_with(form)
                       : fmt::format("samples of {} bits in SampleFormat {}", bits,
                                     word(TIFFTAG_SAMPLEFORMAT));
  return form;
}

std::string Directory::problem_with(const Form& form) const {
  if (TIFFIsCODECConfigured(form.compression) == 0 || form.compression == COMPRESSION_OJPEG ||
      form.compression == COMPRESSION_SGILOG || form.compression == COMPRESSION_SGILOG24 ||
      form.compression == COMPRESSION_PIXARLOG) {
    return fmt::format("the compression {}", compression_name(form.compression));
  }
  if (form.compression == COMPRESSION_JPEG && form.geometry.bits != 8) {
    return fmt::format("JPEG of {} bits", form.geometry.bits);
  }
  if (!suits_predictor(form)) {
    return fmt::format("predictor {} on {} of {} bits", form.predictor,
                       name_of(form.geometry.dtype), form.geometry.bits);
  }
  if (!form.geometry.tile && form.geometry.extents[depth] > 1) return "a volume in strips";
  const bool becomes_rgb =
      form.compression == COMPRESSION_JPEG && form.geometry.extents[plane] == 1;
  if (field<std::uint16_t>(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_YCBCR && !becomes_rgb) {
    std::uint16_t across = 1;
    std::uint16_t down = 1;
    TIFFGetFieldDefaulted(handle_.get(), TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    if (across * down != 1) return "subsampled YCbCr";
  }
  return "";
}

std::vector<Index> Directory::subdirectories() const {
  std::uint16_t count = 0;
  const std::uint64_t* offsets = nullptr;
  TIFFGetField(handle_.get(), TIFFTAG_SUBIFD, &count, &offsets);
  return {offsets, offsets + count};
}

Extent Directory::extent(Index piece) {
  int offset_failed = 0;
  int count_failed = 0;
  const Extent found{
      static_cast<Index>(TIFFGetStrileOffsetWithErr(handle_.get(), piece, &offset_failed)),
      static_cast<Index>(TIFFGetStrileByteCountWithErr(handle_.get(), piece, &count_failed))};
  check(offset_failed == 0 && count_failed == 0);
  if (found.bytes != 0) source_->require(found.offset, found.bytes);
  return found;
}

std::string Directory::decompress(Index piece, Bytes stored, Bytes to) {
  TIFF* const tiff = handle_.get();
  if (!std::exchange(is_decoding_, true)) {
    const auto compression = field<std::uint16_t>(TIFFTAG_COMPRESSION);
    if (compression == COMPRESSION_JPEG)
      TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    if (compression == COMPRESSION_LZW || compression == COMPRESSION_LZMA) {
      TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_NONE);
    }
  }
  const bool succeeded = TIFFReadFromUserBuffer(tiff, piece, stored.data(), std::ssize(stored),
                                                to.data(), std::ssize(to)) != 0;
  const std::vector<std::string> said = handle_.complaints();
  const auto harm = std::ranges::find_if_not(said, is_harmless);
  if (harm != said.end()) return *harm;
  return succeeded ? "" : "libtiff cannot decode it";
}

void Directory::check(bool succeeded) {
  const std::vector<std::string> said = handle_.complaints();
  const auto loss = std::ranges::find_if(said, loses_data);
  if (succeeded && loss == said.end()) return;
  std::string cause = said.empty() ? "libtiff cannot read it" : said.back();
  if (loss != said.end()) cause = loss->substr(0, loss->find(';'));
  throw Error(ErrorKind::input, "{}: the directory of page {} is damaged: {}",
              source_->file().path().string(), page_, cause);
}

std::string compression_name(std::uint16_t compression) {
  if (compression == COMPRESSION_ADOBE_DEFLATE) return "deflate";
  if (compression == COMPRESSION_JP2000) return "jpeg 2000";
  if (compression == kCompressionPng) return "png";
  if (compression == COMPRESSION_JXL) return "jpeg xl";
  const TIFFCodec* codec = TIFFFindCODEC(compression);
  if (codec == nullptr) return fmt::format("number {}", compression);
  return boost::algorithm::to_lower_copy(std::string(codec->name), std::locale::classic());
}

}  // namespace headrace::tiff
