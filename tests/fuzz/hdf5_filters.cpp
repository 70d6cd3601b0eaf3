// The first byte picks a filter, and the second the size of an element.
#include <algorithm>
#include <array>
#include <vector>

#include "core/format/hdf5/codecs.hpp"
#include "tests/fuzz/target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace headrace;  // NOLINT(google-build-using-namespace)
  using Compressor = hdf5::BitshuffleSettings::Compressor;
  if (size < 2) return 0;
  const Index element_bytes = 1 + (data[1] % 16);
  const auto bitshuffle = [&](Compressor compressor) {
    return hdf5::bitshuffle_codec({element_bytes, 16, compressor, 1});
  };
  constexpr std::size_t kThatEncode = 4;
  const std::array codecs{hdf5::fletcher32_codec(),     hdf5::blocked_lz4_codec(),
                          bitshuffle(Compressor::lz4),  bitshuffle(Compressor::zstd),
                          bitshuffle(Compressor::none), hdf5::lzf_codec()};
  const std::size_t choice = data[0] % codecs.size();
  const Codec& codec = *codecs[choice];
  const ConstBytes input = std::as_bytes(std::span(data, size)).subspan(2);

  try {
    std::vector<std::byte> chunk(kKiB);
    fuzz::require(codec.decode(input, chunk) <= kKiB, "the result fits");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a good answer.
  }

  const ConstBytes plain = input.first(round_down(std::ssize(input), element_bytes));
  if (choice >= kThatEncode || plain.empty()) return 0;
  std::vector<std::byte> stored(codec.encoded_bound(std::ssize(plain)));
  stored.resize(codec.encode(plain, stored));
  std::vector<std::byte> again(plain.size());
  again.resize(codec.decode(stored, again));
  fuzz::require(std::ranges::equal(again, plain), "decoding undoes encoding");
  return 0;
}
