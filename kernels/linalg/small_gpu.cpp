#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/linalg/kernels.hpp"
#include "kernels/linalg/team.cuh"

namespace headrace::linalg {
namespace {

constexpr Index kWarp = 32;

Index power_of_two_from(Index count) {
  return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(count)));
}

/// The kernel that runs `name`<T, order, `sizes`, method> of `header`.
CudaFunction compiled(CudaDevice& device, const Problem& problem, const char* header,
                      const char* name, const std::string& sizes, Index threads) {
  const std::string text = fmt::format(
      "#include \"kernels/linalg/{}.cuh\"\n"
      "using namespace headrace;\n"
      "using Work = linalg::{}<{}, {}, {}, linalg::Method({})>;\n"
      "extern \"C\" __global__ __launch_bounds__({}) void {}(const Work::Batch batch) {{\n"
      "  Work().run(batch);\n"
      "}}\n",
      header, name, type_name(problem.dtype), problem.order, sizes,
      static_cast<int>(problem.method), threads, header);
  return device.function({text, embedded_headers()}, header);
}

class SmallFactor final : public CudaKernel {
 public:
  SmallFactor(CudaDevice& device, const Problem& problem) : problem_(problem) {
    const int side = team_side(problem);
    grid_.threads_x = side * side;
    grid_.threads_y = teams_in_block(side);
    const bool pivots = problem.method == Method::lu;
    function_ = compiled(device, problem, pivots ? "pivoted" : "hermitian",
                         pivots ? "PivotedFactoriser" : "HermitianFactoriser", std::to_string(side),
                         grid_.threads_x * grid_.threads_y);
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const FactorBatch batch = problem_.factor_batch(launch);
    Grid grid = grid_;
    grid.blocks_x = ceil_div(batch.count, grid.threads_y);
    stream.call(function_, grid, KernelArguments() << batch);
  }

 private:
  /// The smallest team whose registers hold the matrix, since it spends least on sharing columns.
  static int team_side(const Problem& problem) {
    constexpr Index kMostBytesOfThread = 160 * 4;
    const auto bytes_of_thread = [&](Index side) {
      const Index blocks = ceil_div(problem.order, side);
      const Index held = problem.method == Method::lu ? blocks * blocks : blocks * (blocks + 1) / 2;
      return held * size_of(problem.dtype);
    };
    // Pairs of threads load poorly, which pays only while steps cost more than memory does.
    const bool has_short_rows = problem.order * size_of(problem.dtype) < 64;
    int side = problem.order <= 8 && (has_short_rows || problem.method == Method::lu) ? 2 : 4;
    while (side < 16 && bytes_of_thread(side) > kMostBytesOfThread) side *= 2;
    return side;
  }

  Problem problem_;
  Grid grid_;
  CudaFunction function_;
};

class SmallSubstitution final : public CudaKernel {
 public:
  SmallSubstitution(CudaDevice& device, const Problem& problem, Index most_columns)
      : problem_(problem) {
    constexpr Index kMostRowsOfThread = 12;
    constexpr Index kMostThreads = 256;
    constexpr Index kMostBytesOfRow = 32;
    const Index order = problem.order;
    const Index size = size_of(problem.dtype);
    const Index columns = std::min({most_columns, Index{4}, kMostBytesOfRow / size});
    const Index wanted_teams = ceil_div(most_columns, columns);
    // Few teams spread their rows over more lanes, so that a factor still has a warp to load it.
    const Index lanes =
        std::max(power_of_two_from(ceil_div(order, kMostRowsOfThread)),
                 std::min(kWarp, power_of_two_from(order)) / power_of_two_from(wanted_teams));
    const Index wanted = std::min(wanted_teams * lanes, kMostThreads);
    grid_.threads_x = wanted < kWarp ? power_of_two_from(wanted) : round_up(wanted, kWarp);
    grid_.threads_y = std::max<Index>((order > kWarp ? kWarp : 4 * kWarp) / grid_.threads_x, 1);
    grid_.shared_bytes = grid_.threads_y * size * order * (order + 1) / 2;
    chunk_columns_ = grid_.threads_x / lanes * columns;
    function_ = compiled(device, problem, "substitution", "Substitution",
                         fmt::format("{}, {}", lanes, columns), kMostThreads);
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const SolveBatch batch = problem_.solve_batch(launch);
    Grid grid = grid_;
    grid.blocks_x = ceil_div(batch.count * ceil_div(batch.columns, chunk_columns_), grid.threads_y);
    stream.call(function_, grid, KernelArguments() << batch);
  }

 private:
  Problem problem_;
  Grid grid_;
  Index chunk_columns_ = 0;
  CudaFunction function_;
};

}  // namespace

std::unique_ptr<Kernel> small_factor_on_gpu(CudaDevice& device, const Problem& problem) {
  return std::make_unique<SmallFactor>(device, problem);
}

std::unique_ptr<Kernel> small_substitution_on_gpu(CudaDevice& device, const Problem& problem,
                                                  Index most_columns) {
  return std::make_unique<SmallSubstitution>(device, problem, most_columns);
}

}  // namespace headrace::linalg
