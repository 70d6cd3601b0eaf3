#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "core/device/cuda/check.hpp"
#include "kernels/common/cuda_type.hpp"
#include "kernels/matmul/multiplier.hpp"

namespace headrace {
namespace {

template <class Setter, class Object, class Attribute>
void set(Setter setter, Object& object, Attribute attribute, auto value) {
  check_cuda(setter(&object, attribute, &value, sizeof value), "to describe a product");
}

/// A product as cuBLAS sees it. Its matrices are column-major, so ours appear transposed, and it is
/// asked for bᵀ × aᵀ. The library exports its Init functions only in their _internal forms.
struct Description {
  Description(const Gemm& gemm, Precision precision)
      : left(layout(gemm.b, gemm.k, gemm.n, gemm.batch, gemm.dtype)),
        right(layout(gemm.a, gemm.m, gemm.k, gemm.batch, gemm.dtype)),
        result(layout({.pitch = gemm.n, .stride = gemm.m * gemm.n}, gemm.m, gemm.n, gemm.batch,
                      gemm.to_dtype)) {
    const DType sums = promote(gemm.dtype, DType::float32);
    cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
    if (real_dtype(sums) == DType::float64) compute = CUBLAS_COMPUTE_64F;
    if (precision == Precision::tf32) compute = CUBLAS_COMPUTE_32F_FAST_TF32;
    check_cuda(HEADRACE_SYMBOL(cublas_lt(), cublasLtMatmulDescInit_internal)(
                   &operation, sizeof operation, compute, cuda_type(sums)),
               "to describe a product");
    const auto setter = HEADRACE_SYMBOL(cublas_lt(), cublasLtMatmulDescSetAttribute);
    set(setter, operation, CUBLASLT_MATMUL_DESC_TRANSA, action(gemm.b));
    set(setter, operation, CUBLASLT_MATMUL_DESC_TRANSB, action(gemm.a));
  }

  static cublasOperation_t action(const Factor& factor) {
    if (factor.conjugated) return CUBLAS_OP_C;
    return factor.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  }

  static cublasLtMatrixLayoutOpaque_t layout(const Factor& factor, Index rows, Index columns,
                                             Index batch, DType dtype) {
    if (factor.transposed) std::swap(rows, columns);
    cublasLtMatrixLayoutOpaque_t matrix{};
    check_cuda(HEADRACE_SYMBOL(cublas_lt(), cublasLtMatrixLayoutInit_internal)(
                   &matrix, sizeof matrix, cuda_type(dtype), columns, rows, factor.pitch),
               "to describe a matrix");
    const auto setter = HEADRACE_SYMBOL(cublas_lt(), cublasLtMatrixLayoutSetAttribute);
    set(setter, matrix, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
    set(setter, matrix, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, batch > 1 ? factor.stride : 0);
    return matrix;
  }

  cublasLtMatmulDescOpaque_t operation{};
  cublasLtMatrixLayoutOpaque_t left;
  cublasLtMatrixLayoutOpaque_t right;
  cublasLtMatrixLayoutOpaque_t result;
};

std::uint32_t alignment_of(const std::byte* data) {
  return 1U << std::countr_zero(reinterpret_cast<std::uintptr_t>(data) | 256U);
}

/// Through cuBLASLt, which takes its workspace from the caller and allocates none of its own.
class LibraryMultiplier final : public Multiplier {
 public:
  LibraryMultiplier(CudaDevice& device, Precision precision)
      : handle_(device.blas()), precision_(precision) {}

  void prepare(const Gemm& gemm, Index work_bytes) const override {
    Description description(gemm, precision_);
    static_cast<void>(choose(gemm, description, work_bytes));
  }

  void enqueue(const Gemm& gemm, std::span<std::byte> work, CudaStream& stream) const override {
    static constexpr std::array kSingleOne{1.0F, 0.0F};
    static constexpr std::array kDoubleOne{1.0, 0.0};
    static constexpr std::array kZero{0.0, 0.0};
    const void* one = kSingleOne.data();
    if (real_dtype(gemm.dtype) == DType::float64) one = kDoubleOne.data();

    Description description(gemm, precision_);
    const cublasLtMatmulAlgo_t algorithm = choose(gemm, description, work.size());
    auto& [operation, left, right, result] = description;
    // With a beta of zero, cuBLAS does not read what an earlier job left in the tile.
    const bool adds = gemm.carried != nullptr;
    check_cuda(HEADRACE_SYMBOL(cublas_lt(), cublasLtMatmul)(
                   handle_, &operation, one, gemm.b.data, &left, gemm.a.data, &right,
                   adds ? one : kZero.data(), adds ? gemm.carried : gemm.to, &result, gemm.to,
                   &result, &algorithm, work.data(), work.size(), stream.handle()),
               "to multiply");
  }

 private:
  cublasLtMatmulAlgo_t choose(const Gemm& gemm, Description& description,
                              std::uint64_t work_bytes) const {
    cublasLtMatmulPreferenceOpaque_t preference{};
    check_cuda(HEADRACE_SYMBOL(cublas_lt(), cublasLtMatmulPreferenceInit_internal)(
                   &preference, sizeof preference),
               "to start");
    const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
      set(HEADRACE_SYMBOL(cublas_lt(), cublasLtMatmulPreferenceSetAttribute), preference, attribute,
          value);
    };
    prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, work_bytes);
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(gemm.b.data));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(gemm.a.data));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(gemm.to));
    prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(gemm.to));
    // The other schemes would round partial sums to 16 bits.
    if (is_narrow(gemm.to_dtype)) {
      prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    }

    auto& [operation, left, right, result] = description;
    cublasLtMatmulHeuristicResult_t choice{};
    int count = 0;
    check_cuda(
        HEADRACE_SYMBOL(cublas_lt(), cublasLtMatmulAlgoGetHeuristic)(
            handle_, &operation, &left, &right, &result, &result, &preference, 1, &choice, &count),
        "to choose a kernel");
    if (count == 0) check_cuda(CUBLAS_STATUS_NOT_SUPPORTED, "to choose a kernel");
    return choice.algo;
  }

  cublasLtHandle_t handle_;
  Precision precision_;
};

}  // namespace

std::unique_ptr<Multiplier> library_multiplier(CudaDevice& device, Precision precision) {
  return std::make_unique<LibraryMultiplier>(device, precision);
}

}  // namespace headrace
