#include <cufft.h>
#include <cufftXt.h>

#include <algorithm>
#include <mutex>
#include <optional>

#include "core/base/error.hpp"
#include "kernels/common/cuda_type.hpp"
#include "kernels/fft/kernels.hpp"

namespace headrace {
namespace {

void check(cufftResult status, std::string_view doing) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED) {
    throw Error(ErrorKind::budget, "--device-memory leaves cuFFT no room for its tables");
  }
  throw Error(ErrorKind::device, "cuFFT failed {}: error {}", doing, static_cast<int>(status));
}

class PlanHandle {
 public:
  PlanHandle() { check(HEADRACE_SYMBOL(cufft(), cufftCreate)(&handle_), "to start"); }
  PlanHandle(const PlanHandle&) = delete;
  PlanHandle& operator=(const PlanHandle&) = delete;
  ~PlanHandle() { HEADRACE_SYMBOL(cufft(), cufftDestroy)(handle_); }

  [[nodiscard]] cufftHandle get() const { return handle_; }

 private:
  cufftHandle handle_{};
};

/// Transforms a fixed number of contiguous lines, with the caller's working memory.
class FourierPlan {
 public:
  FourierPlan(const FourierRecipe& recipe, Index lines)
      : direction_(recipe.is_inverse() ? CUFFT_INVERSE : CUFFT_FORWARD) {
    check(HEADRACE_SYMBOL(cufft(), cufftSetAutoAllocation)(handle_.get(), 0), "to start");
    long long length = recipe.length;
    check(HEADRACE_SYMBOL(cufft(), cufftXtMakePlanMany)(
              handle_.get(), 1, &length, nullptr, 1, 0, cuda_type(recipe.input_dtype()), nullptr, 1,
              0, cuda_type(recipe.result_dtype()), lines, &work_bytes_,
              cuda_type(recipe.complex_dtype)),
          "to plan a transform");
  }

  [[nodiscard]] Index work_bytes() const { return static_cast<Index>(work_bytes_); }

  void enqueue(void* from, void* to, void* work, CudaStream& stream) const {
    const std::scoped_lock lock(mutex_);
    check(HEADRACE_SYMBOL(cufft(), cufftSetStream)(handle_.get(), stream.handle()),
          "to take a stream");
    check(HEADRACE_SYMBOL(cufft(), cufftSetWorkArea)(handle_.get(), work), "to take its memory");
    check(HEADRACE_SYMBOL(cufft(), cufftXtExec)(handle_.get(), from, to, direction_),
          "to transform");
  }

 private:
  PlanHandle handle_;
  int direction_;
  std::size_t work_bytes_ = 0;
  mutable std::mutex mutex_;
};

/// Real lines of odd length are transformed as complex ones. cuFFT would take them in pairs, so
/// that one line's NaN or rounding error reached its neighbour.
FourierRecipe as_planned(FourierRecipe recipe) {
  using enum FourierTransform::Kind;
  if (recipe.length % 2 != 0) recipe.kind = recipe.is_inverse() ? inverse : forward;
  return recipe;
}

/// Lines that are not as the plan needs them pass through a stage in the scratch, on either side.
class CudaFourier final : public CudaKernel {
 public:
  CudaFourier(CudaDevice& device, const FourierRecipe& recipe, Index lines)
      : recipe_(recipe),
        planned_(as_planned(recipe)),
        scratch_(recipe, lines),
        gather_(device.function(line_copy_source(recipe.input_dtype(), planned_.input_dtype()),
                                "copy")),
        scatter_(device.function(line_copy_source(planned_.result_dtype(), recipe.result_dtype()),
                                 "copy")) {
    while (plan_.emplace(planned_, scratch_.group).work_bytes() > scratch_.work_bytes) {
      if (scratch_.group == 1) {
        throw Error(ErrorKind::internal, "cuFFT needs {} bytes for a line of {}, not {}",
                    plan_->work_bytes(), recipe.length, scratch_.work_bytes);
      }
      scratch_.group = ceil_div(scratch_.group, 2);
    }
  }

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    FourierLines input = recipe_.input_lines(launch);
    FourierLines result = recipe_.result_lines(launch);
    const Index lines = input.count;
    for (Index first = 0; first < lines; first += scratch_.group) {
      input.first = result.first = first;
      input.count = result.count = std::min(scratch_.group, lines - first);
      transform_group(input, result, launch.scratch.data(), stream);
    }
  }

 private:
  void transform_group(const FourierLines& input, const FourierLines& result, std::byte* scratch,
                       CudaStream& stream) const {
    const FourierLines staged_input = stage(scratch, planned_.taken());
    const FourierLines staged_result = stage(scratch + scratch_.stage_bytes, planned_.given());
    const auto lies_as = [&](const FourierLines& lines, const FourierLines& staged) {
      return recipe_.kind == planned_.kind && lines.inner == 1 && lines.length == staged.length &&
             lines.count == staged.count;
    };
    const auto start_of = [](const FourierLines& lines, DType dtype) -> void* {
      return static_cast<std::byte*>(lines.data) + (size_of(dtype) * lines.first * lines.length);
    };
    // A transform to real values overwrites its input.
    const bool gathers = !lies_as(input, staged_input) || input.real_length != 0;
    const bool scatters = !lies_as(result, staged_result) || (!gathers && recipe_.scale != 1);

    if (gathers) copy(gather_, {input, staged_input, scatters ? 1 : recipe_.scale}, stream);
    plan_->enqueue(start_of(gathers ? staged_input : input, planned_.input_dtype()),
                   start_of(scatters ? staged_result : result, planned_.result_dtype()),
                   scratch + (2 * scratch_.stage_bytes), stream);
    if (scatters) copy(scatter_, {staged_result, result, recipe_.scale}, stream);
  }

  [[nodiscard]] FourierLines stage(std::byte* data, Index length) const {
    return {data, static_cast<unsigned>(length), 1, 0, static_cast<unsigned>(scratch_.group), 0};
  }

  static void copy(const CudaFunction& function, const LineCopy& lines, CudaStream& stream) {
    const Index squares =
        ceil_div(lines.to.count, LineCopy::kSide) * ceil_div(lines.to.length, LineCopy::kSide);
    const Grid grid{.blocks_x = static_cast<unsigned>(squares),
                    .threads_x = LineCopy::kSide,
                    .threads_y = LineCopy::kRows};
    stream.call(function, grid, KernelArguments() << lines);
  }

  FourierRecipe recipe_;
  FourierRecipe planned_;
  FourierScratch scratch_;
  CudaFunction gather_;
  CudaFunction scatter_;
  std::optional<FourierPlan> plan_;
};

}  // namespace

std::unique_ptr<Kernel> cuda_fourier(CudaDevice& device, const FourierRecipe& recipe, Index lines) {
  return std::make_unique<CudaFourier>(device, recipe, lines);
}

}  // namespace headrace
