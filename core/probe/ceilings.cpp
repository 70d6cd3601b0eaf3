#include "core/probe/ceilings.hpp"

#include <vector>

#include "core/array/strided_copy.hpp"
#include "core/base/thread_pool.hpp"
#include "core/device/device.hpp"
#include "core/format/codec/compressors.hpp"
#include "core/probe/host.hpp"
#include "core/probe/timing.hpp"

namespace headrace {
namespace {

/// Copies in one direction, on a stream of its own.
class Lane {
 public:
  static constexpr Index kCopyBytes = 16 * kMiB;
  static constexpr Index kCopies = 16;
  static constexpr Index kBytes = kCopies * kCopyBytes;

  Lane(Device& device, bool uploads)
      : host_(device.allocate_pinned(kCopyBytes)),
        tile_(device.allocate(kCopyBytes)),
        stream_(device.make_stream(Urgency::ordinary)),
        uploads_(uploads) {
    std::memset(host_.get(), 1, kCopyBytes);
    stream_->copy(tile_.get(), host_.get(), kCopyBytes);
    stream_->record()->wait();
  }

  std::unique_ptr<Event> start() {
    for (Index copy = 0; copy < kCopies; ++copy) {
      stream_->copy((uploads_ ? tile_ : host_).get(), (uploads_ ? host_ : tile_).get(), kCopyBytes);
    }
    return stream_->record();
  }

 private:
  Memory host_;
  Memory tile_;
  std::unique_ptr<Stream> stream_;
  bool uploads_;
};

void measure_link(Device& device, Ceilings& ceilings) {
  Lane up(device, true);
  Lane down(device, false);
  ceilings.h2d = best_rate_of(Lane::kBytes, [&] { up.start()->wait(); });
  ceilings.d2h = best_rate_of(Lane::kBytes, [&] { down.start()->wait(); });
  ceilings.both = best_rate_of(Lane::kBytes, [&] {
    const auto uploaded = up.start();
    down.start()->wait();
    uploaded->wait();
  });
}

Index memory_rate(ThreadPool& cores) {
  constexpr Index kBeyondTheCache = 32 * kMiB;  // for each core
  const Index share =
      round_down(std::min(kBeyondTheCache, usable_memory() / 16 / cores.size()), kKiB);
  const Index bytes = share * cores.size();
  const Memory from = reserve_host_memory(bytes);
  const Memory to = reserve_host_memory(bytes);
  cores.parallel_for(cores.size(),
                     [&](Index i) { std::memset(from.get() + (i * share), 1, share); });
  return best_rate_of(bytes, [&] {
    cores.parallel_for(cores.size(), [&](Index i) {
      streaming_copy(to.get() + (i * share), from.get() + (i * share), share);
    });
  });
}

void measure_codec(ThreadPool& cores, Ceilings& ceilings) {
  constexpr Index kChunk = kMiB;
  constexpr Index kChunksEach = 8;
  constexpr std::uint64_t kSixBitsInSixteen = 0x003f003f003f003f;  // shrinks to about a half
  const CodecPointer codec = zstd_codec(1, true);
  std::vector<std::byte> plain(kChunk);
  fill_with_noise(plain, kSixBitsInSixteen);
  std::vector<std::byte> coded(codec->encoded_bound(kChunk));
  std::vector results(cores.size(), coded);
  coded.resize(codec->encode(plain, coded));

  const auto rate = [&](Index (Codec::*code)(ConstBytes, Bytes) const, ConstBytes from) {
    return best_rate_of(kChunk * kChunksEach * cores.size(), [&] {
      cores.parallel_for(cores.size(), [&](Index core) {
        for (Index i = 0; i < kChunksEach; ++i) std::invoke(code, codec, from, results[core]);
      });
    });
  };
  ceilings.decode = rate(&Codec::decode, coded);
  ceilings.encode = rate(&Codec::encode, plain);
}

}  // namespace

Ceilings measure_ceilings(Device& device) {
  ThreadPool cores("probe", available_cores());
  Ceilings ceilings{.memory = memory_rate(cores)};
  measure_codec(cores, ceilings);
  measure_link(device, ceilings);
  return ceilings;
}

}  // namespace headrace
