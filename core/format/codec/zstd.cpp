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
    return compress(from, to, level_ == 1 && is_noise(from, to));
  }

 private:
  /// Measurements shrink by the coding of single bytes, and zstd spends most of its time looking
  /// for repeats that they lack. Samples tell whether skimming for those loses anything.
  [[nodiscard]] bool is_noise(ConstBytes data, Bytes spare) const {
    constexpr Index kSampleBytes = 32 * kKiB;
    constexpr Index kWorthSampling = 16 * kSampleBytes;
    const auto skims_well = [&](Index quarter) {
      const ConstBytes sample = data.subspan(std::ssize(data) / 4 * quarter, kSampleBytes);
      const Index thorough = compress(sample, spare, false);
      return compress(sample, spare, true) <= thorough + (thorough / 50);
    };
    return std::ssize(data) >= kWorthSampling && skims_well(1) && skims_well(3);
  }

  [[nodiscard]] Index compress(ConstBytes from, Bytes to, bool skimming) const {
    constexpr int kSkimmingStep = 62;
    auto& owner = thread_context<ZSTD_createCCtx, ZSTD_freeCCtx>();
    ZSTD_CCtx* context = owner.get();
    ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level_);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, checksum_ ? 1 : 0);
    if (skimming) {
      ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, kSkimmingStep);
      ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
    }
    const std::size_t made =
        ZSTD_compress2(context, to.data(), to.size(), from.data(), from.size());
    if (ZSTD_sizeof_CCtx(context) > kMostKept) owner.reset();
    return checked(made, ErrorKind::output);
  }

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
