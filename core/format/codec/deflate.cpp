#include <libdeflate.h>

#include <memory>
#include <new>

#include "core/format/codec/compressors.hpp"

namespace headrace {
namespace {

struct Free {
  void operator()(libdeflate_compressor* state) const { libdeflate_free_compressor(state); }
  void operator()(libdeflate_decompressor* state) const { libdeflate_free_decompressor(state); }
};

libdeflate_decompressor* thread_decompressor() {
  thread_local std::unique_ptr<libdeflate_decompressor, Free> state(
      libdeflate_alloc_decompressor());
  if (!state) throw std::bad_alloc();
  return state.get();
}

libdeflate_compressor* thread_compressor(int level) {
  thread_local std::unique_ptr<libdeflate_compressor, Free> state;
  thread_local int its_level = 0;
  if (!state || its_level != level) state.reset(libdeflate_alloc_compressor(level));
  if (!state) throw Error(ErrorKind::output, "cannot compress with deflate at level {}", level);
  its_level = level;
  return state.get();
}

struct Wrapping {
  const char* name;
  decltype(&libdeflate_zlib_decompress_ex) decompress;
  decltype(&libdeflate_zlib_compress) compress;
  bool has_members;  // streams that follow one another are joined
};

class Deflate final : public Codec {
 public:
  Deflate(Wrapping wrapping, int level) : wrapping_(wrapping), level_(level) {}

  [[nodiscard]] std::string name() const override { return wrapping_.name; }
  /// An encoder that never stores a block spends up to nine bits on a byte.
  [[nodiscard]] Index encoded_bound(Index bytes) const override {
    return bytes + (bytes / 7) + kKiB;
  }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    Bytes rest = to;
    do {
      std::size_t used = 0;
      std::size_t made = 0;
      const libdeflate_result result = wrapping_.decompress(
          thread_decompressor(), from.data(), from.size(), rest.data(), rest.size(), &used, &made);
      if (result == LIBDEFLATE_INSUFFICIENT_SPACE) {
        throw Error(ErrorKind::input, "{}: it decodes to more than {} bytes", name(), to.size());
      }
      if (result != LIBDEFLATE_SUCCESS) {
        throw Error(ErrorKind::input, "{}: its data or its checksum is wrong", name());
      }
      from = from.subspan(used);
      rest = rest.subspan(made);
    } while (wrapping_.has_members && !from.empty() && from.front() != std::byte{0});
    return std::ssize(to) - std::ssize(rest);
  }

  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    const std::size_t made = wrapping_.compress(thread_compressor(level_), from.data(), from.size(),
                                                to.data(), to.size());
    if (made == 0) throw Error(ErrorKind::internal, "{} lacks room for its result", name());
    return static_cast<Index>(made);
  }

 private:
  Wrapping wrapping_;
  int level_;
};

}  // namespace

CodecPointer zlib_codec(int level) {
  return std::make_shared<Deflate>(
      Wrapping{"zlib", libdeflate_zlib_decompress_ex, libdeflate_zlib_compress, false}, level);
}

CodecPointer gzip_codec(int level) {
  return std::make_shared<Deflate>(
      Wrapping{"gzip", libdeflate_gzip_decompress_ex, libdeflate_gzip_compress, true}, level);
}

}  // namespace headrace
