#include "core/format/tiff/page_reader.hpp"

#include <algorithm>

#include "core/array/strided_copy.hpp"
#include "core/format/codec/compressors.hpp"
#include "core/format/tiff/samples.hpp"

namespace headrace::tiff {
namespace {

/// libtiff stops decoding these once it has enough bytes, and so may never reach their checksums.
const Codec* checking_codec(std::uint16_t compression) {
  static const CodecPointer kDeflate = zlib_codec(1);
  static const CodecPointer kZstd = zstd_codec(1, false);
  if (compression == COMPRESSION_ZSTD) return kZstd.get();
  const bool is_deflate =
      compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
  return is_deflate ? kDeflate.get() : nullptr;
}

void reverse_bits(Bytes bytes) {
  TIFFReverseBits(reinterpret_cast<std::uint8_t*>(bytes.data()), std::ssize(bytes));
}

}  // namespace

PageReader::Table::Table(const File& file, Index directory, std::uint16_t of_tiles,
                         std::uint16_t of_strips)
    : source_(file) {
  std::vector<Source::Entry> found = source_.entries(directory, of_tiles);
  if (found.empty()) found = source_.entries(directory, of_strips);
  if (!found.empty()) entry_ = found.front();
}

PageReader::PageReader(const File& file, std::endian byte_order, ConstBytes fill,
                       const Needs& needs, Workspace workspace)
    : file_(&file),
      byte_order_(byte_order),
      fill_(fill),
      stored_(workspace.take(needs.stored)),
      packed_(workspace.take(needs.packed)),
      row_(workspace.take(needs.row)) {}

void PageReader::turn_to(const Page& page, Index number) {
  if (&page == page_) return;
  offsets_.reset();
  directory_.reset();
  page_ = &page;
  number_ = number;
}

void PageReader::read_tile(Index piece, Bytes to) {
  const PageIndex tile = page_->form->piece();
  read(piece, 0, tile[depth] * tile[row], to);
}

void PageReader::read_rows(Index plane, Index first, Bytes to) {
  const Form& form = *page_->form;
  const Index height = form.geometry.extents[row];
  const Index row_bytes = form.geometry.row_elements() * size_of(form.geometry.dtype);
  const Index end = std::min(first + (std::ssize(to) / row_bytes), height);
  if (page_->is_one_run && !form.is_compressed()) {
    read(0, (plane * height) + first, end - first, to);
    return;
  }
  for (Index next = first; next < end;) {
    const Index skipped = next % form.strip_rows;
    const Index rows = std::min(form.strip_rows - skipped, end - next);
    const Bytes rest = to.subspan((next - first) * row_bytes);
    read((plane * ceil_div(height, form.strip_rows)) + (next / form.strip_rows), skipped, rows,
         rest.first(std::min(std::ssize(rest), form.strip_rows * row_bytes)));
    next += rows;
  }
}

Directory& PageReader::directory() {
  if (directory_) return *directory_;
  directory_.emplace(source_.emplace(*file_), page_->directory, number_,
                     Directory::Tables::skipped);
  return *directory_;
}

Extent PageReader::extent(Index piece) {
  if (page_->is_one_run) return {page_->offset, page_->largest};
  if (!offsets_) {
    lengths_.emplace(*file_, page_->directory, TIFFTAG_TILEBYTECOUNTS, TIFFTAG_STRIPBYTECOUNTS);
    offsets_.emplace(*file_, page_->directory, TIFFTAG_TILEOFFSETS, TIFFTAG_STRIPOFFSETS);
  }
  const Extent found{(*offsets_)[piece], (*lengths_)[piece]};
  const bool is_as_surveyed =
      found.bytes == 0 ? page_->empty_pieces > 0
                       : found.offset > 0 && found.offset < file_->size() && found.bytes > 0 &&
                             (found.bytes <= page_->largest || !page_->form->is_compressed());
  if (is_as_surveyed) return found;
  file_->check_unchanged();
  throw damaged_piece(*file_, *page_->form, number_, piece, "its offset or its length is wrong");
}

void PageReader::read(Index piece, Index skipped, Index rows, Bytes to) {
  const Form& form = *page_->form;
  const Geometry& geometry = form.geometry;
  const Index size = size_of(geometry.dtype);
  const auto [offset, bytes] = extent(piece);
  if (bytes == 0) {
    strided_copy(to.data(), 1, fill_.data(), 0, rows * geometry.row_elements(), size);
    return;
  }
  const Index row_bytes = geometry.stored_row_bytes();
  const Index room = std::ssize(to) / size / geometry.row_elements() * row_bytes;
  const Bytes buffer = geometry.is_packed() ? packed_.first(room) : to;
  const Bytes samples = buffer.first(rows * row_bytes);
  bool is_swapped = false;
  if (form.is_compressed()) {
    file_->read_data(offset, stored_.first(bytes));
    is_swapped = decompress(piece, stored_.first(bytes), std::ssize(samples), buffer);
  } else {
    file_->read_data(offset + (skipped * row_bytes), samples);
    if (form.has_reversed_bits) reverse_bits(samples);
  }

  const bool is_by_bytes = form.predictor == PREDICTOR_FLOATINGPOINT;
  if (is_swapped != (byte_order_ != std::endian::native && !is_by_bytes))
    swap_bytes(geometry, samples);
  if (is_by_bytes) sum_byte_differences(geometry, samples, row_);
  if (form.predictor == PREDICTOR_HORIZONTAL) sum_differences(geometry, samples);
  if (geometry.is_packed()) unpack(geometry, samples, to);
}

bool PageReader::decompress(Index piece, Bytes stored, Index bytes, Bytes to) {
  const Form& form = *page_->form;
  const Codec* const codec = checking_codec(form.compression);
  std::string fault;
  if (codec == nullptr) {
    fault = directory().decompress(piece, stored, to.first(bytes));
  } else {
    if (form.has_reversed_bits) reverse_bits(stored);
    try {
      // Some writers pad the last strip to the height of the others.
      const Index made = codec->decode(stored, to);
      if (made < bytes) fault = fmt::format("it decodes to {} bytes instead of {}", made, bytes);
    } catch (const Error& error) {
      fault = error.what();
    }
  }
  if (!fault.empty()) throw damaged_piece(*file_, form, number_, piece, fault);
  return codec == nullptr && byte_order_ != std::endian::native;
}

}  // namespace headrace::tiff
