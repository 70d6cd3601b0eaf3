#include <fmt/core.h>

#include "core/base/error.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/linalg/scratch.hpp"
#include "kernels/linalg/solver.hpp"

namespace headrace::linalg {
namespace {

/// One of the kernels of large.cuh, which give each element a thread.
class Stage {
 public:
  Stage(CudaDevice& device, DType dtype, const char* name)
      : function_(device.function(
            {fmt::format("#define HEADRACE_ELEMENT {}\n#include \"kernels/linalg/large.cuh\"\n",
                         type_name(dtype)),
             embedded_headers()},
            name)) {}

  template <class Batch>
  void call(CudaStream& stream, Index elements, const Batch& batch) const {
    constexpr unsigned kThreads = 256;
    const auto blocks = static_cast<unsigned>(ceil_div(elements, kThreads));
    stream.call(function_, {.blocks_x = blocks, .threads_x = kThreads}, KernelArguments() << batch);
  }

 private:
  CudaFunction function_;
};

template <class T>
T* in_scratch(const Launch& launch, Index offset) {
  return reinterpret_cast<T*>(launch.scratch.data() + offset);
}

class LargeFactor final : public CudaKernel {
 public:
  LargeFactor(CudaDevice& device, const Problem& problem)
      : problem_(problem),
        measure_(device, problem.dtype, "measure_columns"),
        copy_(device, problem.dtype, "copy_matrices"),
        judge_(device, problem.dtype, "judge_pivots"),
        store_(device, problem.dtype, "store_factors"),
        solver_(&device.library<Solver>()) {
    const Index needed = solver_->workspace_bytes(problem);
    if (needed <= FactorScratch::workspace_bytes(problem)) return;
    throw Error(ErrorKind::internal, "this cuSOLVER needs {} bytes for {} rows, more than planned",
                needed, problem.order);
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const FactorBatch tiles = problem_.factor_batch(launch);
    const FactorScratch at(problem_, tiles.count);
    const LargeBatch batch{.tiles = tiles,
                           .copies = launch.scratch.data(),
                           .pointers = in_scratch<void*>(launch, at.pointers),
                           .exponents = in_scratch<int>(launch, at.exponents),
                           .exchanges = in_scratch<int>(launch, at.exchanges),
                           .failures = in_scratch<int>(launch, at.failures)};
    const Index rows = Index{tiles.count} * tiles.order;
    if (tiles.method == Method::lu) measure_.call(stream, rows, batch);
    copy_.call(stream, rows * tiles.order, batch);
    solver_->factor(batch, problem_.dtype, launch.scratch.first(at.bytes).subspan(at.workspace),
                    stream);
    judge_.call(stream, rows, batch);
    store_.call(stream, tiles.count * problem_.factor_elements(), batch);
  }

 private:
  Problem problem_;
  Stage measure_;
  Stage copy_;
  Stage judge_;
  Stage store_;
  Solver* solver_;
};

class LargeSubstitution final : public CudaKernel {
 public:
  LargeSubstitution(CudaDevice& device, const Problem& problem)
      : problem_(problem),
        copy_(device, problem.dtype, "copy_sides"),
        solver_(&device.library<Solver>()) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    const SolveBatch tiles = problem_.solve_batch(launch);
    const Index elements = volume(shape_of(launch.result.box));
    const SolveScratch at(tiles.count, elements * size_of(problem_.dtype));
    const LargeSolveBatch batch{tiles, in_scratch<const void*>(launch, 0),
                                in_scratch<void*>(launch, at.solution_pointers)};
    copy_.call(stream, elements, batch);
    solver_->substitute(batch, problem_.dtype, launch.scratch.subspan(at.workspace), stream);
  }

 private:
  Problem problem_;
  Stage copy_;
  Solver* solver_;
};

}  // namespace

std::unique_ptr<Kernel> large_factor_on_gpu(CudaDevice& device, const Problem& problem) {
  return std::make_unique<LargeFactor>(device, problem);
}

std::unique_ptr<Kernel> large_substitution_on_gpu(CudaDevice& device, const Problem& problem) {
  return std::make_unique<LargeSubstitution>(device, problem);
}

}  // namespace headrace::linalg
