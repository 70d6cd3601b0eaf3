#include "kernels/matmul/sums.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/common/headers.hpp"
#include "kernels/matmul/sums.cuh"

namespace headrace {
namespace {

PartialSums real_sums(const Addition& addition) {
  return {addition.parts, addition.carried, addition.to, addition.count,
          addition.results * (is_complex(addition.to_dtype) ? 2 : 1)};
}

template <class Sum, class To>
void add_in_blocks(const PartialSums& sums, ThreadPool& pool) {
  constexpr Index kBlock = 2048;
  pool.parallel_for(ceil_div(sums.elements, kBlock), [&](Index block) {
    const Index first = block * kBlock;
    const Index count = std::min(kBlock, sums.elements - first);
    std::array<double, kBlock> totals{};
    const auto add = [&](const void* array, Index offset) {
      const Sum* part = static_cast<const Sum*>(array) + offset + first;
#pragma omp simd
      for (Index i = 0; i < count; ++i) totals[i] += part[i];
    };
    for (Index part = 0; part < sums.count; ++part) add(sums.parts, part * sums.elements);
    if (sums.carried != nullptr) add(sums.carried, 0);
    std::transform(totals.begin(), totals.begin() + count, static_cast<To*>(sums.to) + first,
                   scalar::cast<To, double>);
  });
}

CudaFunction adding_function(CudaDevice& device, DType to) {
  return device.function({"#include \"kernels/matmul/sums.cuh\"\n", embedded_headers()},
                         fmt::format("sums_to_{}", name_of(real_dtype(to))).c_str());
}

Addition addition_of_states(const ProductForm& form, const Launch& launch) {
  return {.parts = launch.inputs[0].data,
          .count = launch.inputs[0].box[0].count,
          .results = launch.result.box[0].count,
          .carried = launch.first ? nullptr : launch.state,
          .to = launch.last ? launch.result.data : launch.state,
          .to_dtype = launch.last ? form.dtype : form.sum_dtype()};
}

class CpuMerge final : public CpuKernel {
 public:
  explicit CpuMerge(const ProductForm& form) : form_(form) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    add_on_cpu(addition_of_states(form_, launch), pool);
  }

 private:
  ProductForm form_;
};

class CudaMerge final : public CudaKernel {
 public:
  CudaMerge(CudaDevice& device, const ProductForm& form) : form_(form), adder_(device, form) {}

  void enqueue(const Launch& launch, CudaStream& stream) const override {
    adder_.enqueue(addition_of_states(form_, launch), stream);
  }

 private:
  ProductForm form_;
  CudaAdder adder_;
};

class Merge final : public Operator {
 public:
  Merge(const Signature& product, const ProductForm& form)
      : Operator({.name = product.name,
                  .dtype = product.dtype,
                  .shape = {volume(product.shape)},
                  .rules = {{AxisRule::fold(0), AxisRule::follow(0), AxisRule{}}},
                  .state_bytes = product.state_bytes}),
        form_(form) {}

  [[nodiscard]] std::unique_ptr<Kernel> kernel(Device& device,
                                               const KernelSpec& /*spec*/) const override {
    if (CudaDevice* cuda = device.cuda()) return std::make_unique<CudaMerge>(*cuda, form_);
    return std::make_unique<CpuMerge>(form_);
  }

 private:
  ProductForm form_;
};

}  // namespace

void add_on_cpu(const Addition& addition, ThreadPool& pool) {
  const PartialSums sums = real_sums(addition);
  const DType to = real_dtype(addition.to_dtype);
  if (to == DType::float16) add_in_blocks<float, Half>(sums, pool);
  if (to == DType::bfloat16) add_in_blocks<float, BFloat16>(sums, pool);
  if (to == DType::float32) add_in_blocks<float, float>(sums, pool);
  if (to == DType::float64) add_in_blocks<double, double>(sums, pool);
}

CudaAdder::CudaAdder(CudaDevice& device, const ProductForm& form)
    : dtype_(form.dtype),
      to_result_(adding_function(device, form.dtype)),
      to_state_(adding_function(device, form.sum_dtype())) {}

void CudaAdder::enqueue(const Addition& addition, CudaStream& stream) const {
  constexpr unsigned kThreads = 256;
  const PartialSums sums = real_sums(addition);
  const unsigned rows = sums.count >= 64 ? 32 : 1;
  const Grid grid{.blocks_x = static_cast<unsigned>(ceil_div(sums.elements, kThreads / rows)),
                  .threads_x = kThreads / rows,
                  .threads_y = rows,
                  .shared_bytes = kThreads * sizeof(double)};
  stream.call(addition.to_dtype == dtype_ ? to_result_ : to_state_, grid,
              KernelArguments() << sums);
}

std::shared_ptr<const Operator> product_merger(const Signature& product, const ProductForm& form) {
  return std::make_shared<Merge>(product, form);
}

}  // namespace headrace
