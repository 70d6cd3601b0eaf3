#define ZSTD_STATIC_LINKING_ONLY  // for the estimate of memory, which the shared library exports
                                  // too
#include <zstd.h>

#include <memory>
#include <new>

#include "core/format/codec/compressors.hpp"
#include "core/format/codec/zstd_memory.hpp"

namespace headrace {
namespace {

// Making a context costs more than a small chunk does, so each thread keeps one up to this size.
constexpr std::size_t kMostKept = 2 * kMiB;

template <auto create, auto destroy>
auto& thread_context() {
  thread_local std::unique_ptr<std::remove_pointer_t<decltype(create())>, decltype(destroy)>
      context(nullptr, destroy);
  if (!context) context.reset(create());
  if (!context) throw std::bad_alloc();
  return context;
}

Index checked(std::size_t result, ErrorKind kind) {
  if (ZSTD_isError(result) != 0) throw Error(kind, "zstd: {}", ZSTD_getErrorName(result));
  return static_cast<Index>(result);
}

class Zstd final : public Codec {
 public:
  Zstd(int level, bool checksum) : level_(level), checksum_(checksum) {}

  [[nodiscard]] std::string name() const override { return "zstd"; }
  [[nodiscard]] Index encoded_bound(Index bytes) const override {
    constexpr Index kForMoreFrames = kKiB;
    return static_cast<Index>(ZSTD_compressBound(bytes)) + kForMoreFrames;
  }

  [[nodiscard]] Index decode(ConstBytes from, Bytes to) const override {
    auto* context = thread_context<ZSTD_createDCtx, ZSTD_freeDCtx>().get();
    return checked(ZSTD_decompressDCtx(context, to.data(), to.size(), from.data(), from.size()),
                   ErrorKind::input);
  }

  [[nodiscard]] Index encode(ConstBytes from, Bytes to) const override {
    auto& owner = thread_context<ZSTD_createCCtx, ZSTD_freeCCtx>();
    ZSTD_CCtx* context = owner.get();
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level_);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, checksum_ ? 1 : 0);
    const std::size_t made =
        ZSTD_compress2(context, to.data(), to.size(), from.data(), from.size());
    if (ZSTD_sizeof_CCtx(context) > kMostKept) owner.reset();
    return checked(made, ErrorKind::output);
  }

 private:
  int level_;
  bool checksum_;
};

}  // namespace

Index zstd_encoder_bytes(int level, Index bytes) {
  const std::size_t needed = ZSTD_estimateCCtxSize_usingCParams(ZSTD_getCParams(level, bytes, 0));
  return needed > kMostKept ? static_cast<Index>(needed) : 0;
}

CodecPointer zstd_codec(int level, bool checksum) {
  return std::make_shared<Zstd>(level, checksum);
}

}  // namespace headrace
