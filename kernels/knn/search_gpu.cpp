#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>

#include "core/device/cuda/cuda_device.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/knn/search.hpp"

namespace headrace::knn {
namespace {

unsigned narrowed(Index count) { return static_cast<unsigned>(count); }

Index power_of_two(Index wanted, Index least, Index most) {
  return std::clamp(static_cast<Index>(std::bit_ceil(static_cast<UInt64>(wanted))), least, most);
}

KernelSource source_of(std::string_view header, std::string_view definitions = {}) {
  return {fmt::format("#include \"kernels/knn/round.cuh\"\nnamespace headrace::knn {{ {} }}\n"
                      "#include \"kernels/knn/{}\"\n",
                      definitions, header),
          embedded_headers()};
}

/// The elements of the widest load to which every vector is aligned.
Index pack_of(const Recipe& recipe) {
  return std::gcd(recipe.dimension, 16 / size_of(recipe.dtype));
}

std::string definitions_for(const Recipe& recipe) {
  return fmt::format(
      "using Element = {}; constexpr Metric kMetric{{{}}}; constexpr int kPack = {};",
      type_name(recipe.dtype), static_cast<int>(recipe.metric), pack_of(recipe));
}

KernelSource refining_source(const Recipe& recipe) {
  constexpr Index kPacksPerLane = 8;
  const Index lanes = power_of_two(recipe.dimension / pack_of(recipe) / kPacksPerLane, 2, 32);
  return source_of("refine.cuh",
                   fmt::format("{} constexpr int kLanes = {};", definitions_for(recipe), lanes));
}

class CudaMerge final : public CudaKernel {
 public:
  explicit CudaMerge(CudaDevice& device)
      : function_(device.function(source_of("merge.cuh"), "merge_lists")) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    merge(merging_of(launch), stream);
  }

  void merge(const Merging& merging, CudaStream& stream) const {
    stream.call(function_,
                {.blocks_x = narrowed(merging.query_count),
                 .threads_x = narrowed(power_of_two(merging.k, 32, 256)),
                 .shared_bytes = narrowed(2 * merging.k * sizeof(Neighbour))},
                KernelArguments() << merging);
  }

 private:
  CudaFunction function_;
};

/// Sets a round's marks.
class CudaSieve {
 public:
  CudaSieve(CudaDevice& device, const Recipe& recipe)
      : multiprocessors_(device.cuda_traits().multiprocessors) {
    constexpr Index kMostBytes = 8192;  // whose products, biases and thresholds add up in an int32
    const bool keeps_bytes = is_integer(recipe.dtype) && recipe.metric != Metric::cosine &&
                             recipe.dimension <= kMostBytes;
    const KernelSource sketching =
        source_of(keeps_bytes ? "sketch_bytes.cuh" : "sketch_halves.cuh", definitions_for(recipe));
    if (!keeps_bytes) survey_ = device.function(sketching, "survey");
    sketch_queries_ = device.function(sketching, "sketch_queries");
    sketch_rows_ = device.function(sketching, "sketch_rows");
    const std::string definitions =
        fmt::format("using Sketch = {};", type_name(keeps_bytes ? recipe.dtype : DType::float16));
    sieve_ = device.function(source_of("sieve.cuh", definitions), "sieve_rows");
  }

  void mark(const Round& round, CudaStream& stream) const {
    KernelArguments arguments;
    arguments << round;
    if (round.rows_before == 0) {
      if (survey_) stream.call(survey_, {.threads_x = kSamples * kSamples}, arguments);
      stream.call(sketch_queries_, teams(round.query_count), arguments);
    }
    stream.call(sketch_rows_, teams(round.rows), arguments);
    stream.clear(reinterpret_cast<std::byte*>(round.sieve.flags),
                 round.query_count * Flag::words_for(round.groups()) * sizeof(UInt32));
    stream.call(sieve_, sieve_grid(round), arguments);
  }

 private:
  static Grid teams(Index vectors) {
    return {.blocks_x = narrowed(round_up(vectors, kBlockSide) / 32),
            .threads_x = 32 * kSketchLanes};
  }

  /// Whole waves of blocks, whose spans are long enough to pay for fetching their queries.
  [[nodiscard]] Grid sieve_grid(const Round& round) const {
    constexpr Index kShortestSpan = 16;
    const Index wave = 2 * multiprocessors_;
    const Index blocks = ceil_div(round.query_count, kBlockSide);
    const Index tiles = ceil_div(round.rows, kBlockSide);
    const Index waves = std::clamp<Index>(blocks * tiles / (wave * kShortestSpan), 1, 12);
    return {.blocks_x = narrowed(blocks),
            .blocks_y = narrowed(std::clamp<Index>(waves * wave / blocks, 1, tiles)),
            .threads_x = kSieveThreads,
            .shared_bytes = kStages * 2 * kBlockSide * kSliceBytes};
  }

  Index multiprocessors_;
  CudaFunction survey_;
  CudaFunction sketch_queries_;
  CudaFunction sketch_rows_;
  CudaFunction sieve_;
};

class CudaSearch final : public CudaKernel {
 public:
  CudaSearch(CudaDevice& device, const Recipe& recipe, const Rounds& rounds)
      : rounds_(rounds),
        multiprocessors_(device.cuda_traits().multiprocessors),
        merge_(device),
        refine_(device.function(refining_source(recipe), "refine")) {
    if (rounds.sieves()) sieve_.emplace(device, recipe);
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    if (const Merging opening = opening_of(launch); opening.carried != opening.lists) {
      merge_.merge(opening, stream);
    }
    for (const Round& round : rounds_.of(launch)) {
      if (sieve_) sieve_->mark(round, stream);
      refine(round, stream);
    }
  }

 private:
  void refine(const Round& round, CudaStream& stream) const {
    // Few queries need large blocks to fill the device, and a long list needs one to sort it.
    const Index threads =
        power_of_two(std::max(multiprocessors_ * 1024 / round.query_count, round.k / 4), 64, 1024);
    const Index capacity = power_of_two(std::max(2 * round.k, 2 * threads), 1, 1024);
    const Index bytes = ((round.k + capacity) * sizeof(Neighbour)) + (capacity * sizeof(int));
    stream.call(refine_,
                {.blocks_x = narrowed(round.query_count),
                 .threads_x = narrowed(threads),
                 .shared_bytes = narrowed(bytes)},
                KernelArguments() << round << static_cast<int>(capacity));
  }

  Rounds rounds_;
  Index multiprocessors_;
  CudaMerge merge_;
  CudaFunction refine_;
  std::optional<CudaSieve> sieve_;
};

}  // namespace

std::unique_ptr<Kernel> cuda_search(CudaDevice& device, const Recipe& recipe,
                                    const Rounds& rounds) {
  return std::make_unique<CudaSearch>(device, recipe, rounds);
}

std::unique_ptr<Kernel> cuda_merge(CudaDevice& device) {
  return std::make_unique<CudaMerge>(device);
}

}  // namespace headrace::knn
