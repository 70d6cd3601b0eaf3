#include "core/format/tiff/libtiff_codec.hpp"

#include <algorithm>

#include "core/format/tiff/directory.hpp"

namespace headrace::tiff {
namespace {

/// libtiff encodes only into a file. This gives it one of a single strip, and keeps that strip.
class Encoder final : public Codec {
 public:
  Encoder(std::uint16_t compression, Index row_bytes)
      : compression_(compression), row_bytes_(row_bytes) {}

  [[nodiscard]] std::string name() const override { return compression_name(compression_); }
  /// LZW may spend 12 bits on a byte, and PackBits adds a byte to each row and each short run.
  [[nodiscard]] Index encoded_bound(Index bytes) const override {
    return bytes + (bytes / 2) + (bytes / kKiB) + (bytes / row_bytes_) + kKiB;
  }

  [[nodiscard]] Index decode(ConstBytes /*from*/, Bytes /*to*/) const override {
    throw Error(ErrorKind::internal, "{} is decoded through its directory", name());
  }

  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    constexpr Index kHeaderBytes = 16;
    constexpr Index kBufferBytes = 64 * kKiB;
    Index made = 0;
    const auto keep = [&](Index offset, ConstBytes bytes) {
      if (offset < kHeaderBytes) return;
      if (made + bytes.size() > to.size()) {
        throw Error(ErrorKind::internal, "{} lacks room for its result", name());
      }
      std::ranges::copy(bytes, to.begin() + made);
      made += std::ssize(bytes);
    };
    Handle handle({.write = keep}, "w8");
    TIFF* const tiff = handle.get();
    handle.require_written(tiff != nullptr, name());
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(row_bytes_));
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<std::uint32_t>(from.size() / row_bytes_));
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, compression_);
    // It changes the bytes only to swap them or for a predictor.
    auto* const bytes = const_cast<std::byte*>(from.data());
    handle.require_written(TIFFWriteBufferSetup(tiff, nullptr, kBufferBytes) != 0 &&
                               TIFFWriteEncodedStrip(tiff, 0, bytes, std::ssize(from)) >= 0,
                           name());
    return made;
  }

 private:
  std::uint16_t compression_;
  Index row_bytes_;
};

}  // namespace

CodecPointer libtiff_codec(std::uint16_t compression, Index row_bytes) {
  return std::make_shared<Encoder>(compression, row_bytes);
}

}  // namespace headrace::tiff
