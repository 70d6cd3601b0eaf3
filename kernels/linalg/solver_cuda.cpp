#include "kernels/linalg/solver.hpp"

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <algorithm>
#include <array>
#include <string>

#include "core/device/cuda/check.hpp"

/// The form for `dtype` of the routine whose float32 form is `name`. All four forms take their
/// numbers by pointer, so one signature serves.
#define HEADRACE_ROUTINE(library, name, dtype) \
  (library).symbol<decltype(name)>(routine_name(#name, dtype))

namespace headrace::linalg {
namespace {

SharedLibrary load(std::string_view name, int version) {
  return {fmt::format("lib{}.so.{}", name, version), ErrorKind::invalid,
          fmt::format("on a GPU, matrices of more than {} rows need", kLargestSmallOrder)};
}

std::string routine_name(std::string name, DType dtype) {
  const bool is_single = real_dtype(dtype) == DType::float32;
  const char real = is_single ? 'S' : 'D';
  const char complex = is_single ? 'C' : 'Z';
  name[name.find('S')] = kind_of(dtype) == Kind::complex ? complex : real;
  return name;
}

void check_solver(cusolverStatus_t status, std::string_view doing) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  throw Error(ErrorKind::device, "cuSOLVER failed {}: status {}", doing, static_cast<int>(status));
}

/// The batched routines give a matrix few threads, and the others give it the whole device.
bool suits_batched_routines(int count, int order) { return Index{count} * 32 >= order; }

/// The transpose of a triangle, in the terms of column-major routines.
struct Triangle {
  cublasFillMode_t fill;
  cublasOperation_t operation;
  cublasDiagType_t diagonal;
};

std::array<Triangle, 2> triangles_of(Method method) {
  if (method == Method::lu) {
    return {{{CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_T, CUBLAS_DIAG_UNIT},
             {CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_T, CUBLAS_DIAG_NON_UNIT}}};
  }
  return {{{CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT},
           {CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT}}};
}

/// A pointer of any dtype, `elements` further on, as the float32 routines declare it.
template <class Void>
auto* floats_at(Void* data, DType dtype, Index elements) {
  using Float = std::conditional_t<std::is_const_v<Void>, const float, float>;
  return static_cast<Float*>(data) + (elements * size_of(dtype) / Index{sizeof(float)});
}

}  // namespace

struct Solver::Handles {
  Handles() {
    cublasHandle_t new_blas = nullptr;
    check_cuda(HEADRACE_SYMBOL(cublas, cublasCreate_v2)(&new_blas), "to start");
    blas.reset(new_blas);
    cusolverDnHandle_t new_solver = nullptr;
    check_solver(HEADRACE_SYMBOL(cusolver, cusolverDnCreate)(&new_solver), "to start");
    solver.reset(new_solver);
    cudaEvent_t event = nullptr;
    check_cuda(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "to make an event");
    solver_is_free.reset(event);
  }

  void aim(CudaStream& stream, std::span<std::byte> workspace) const {
    check_solver(HEADRACE_SYMBOL(cusolver, cusolverDnSetStream)(solver.get(), stream.handle()),
                 "to take a stream");
    check_cuda(HEADRACE_SYMBOL(cublas, cublasSetStream_v2)(blas.get(), stream.handle()),
               "to take a stream");
    check_cuda(HEADRACE_SYMBOL(cublas, cublasSetWorkspace_v2)(blas.get(), workspace.data(),
                                                              workspace.size()),
               "to take a workspace");
  }

  void factor(const LargeBatch& batch, DType dtype, std::span<std::byte> workspace) const;

  SharedLibrary cublas = load("cublas", CUBLAS_VER_MAJOR);
  SharedLibrary cusolver = load("cusolver", CUSOLVER_VER_MAJOR);
  std::unique_ptr<cublasContext, decltype(&cublasDestroy_v2)> blas{
      nullptr, HEADRACE_SYMBOL(cublas, cublasDestroy_v2)};
  std::unique_ptr<cusolverDnContext, decltype(&cusolverDnDestroy)> solver{
      nullptr, HEADRACE_SYMBOL(cusolver, cusolverDnDestroy)};
  /// cuSOLVER's handle has device memory of its own, so streams take turns with it.
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> solver_is_free{nullptr,
                                                                          cudaEventDestroy};
};

Solver::Solver() : handles_(std::make_unique<Handles>()) {}
Solver::~Solver() = default;

Index Solver::workspace_bytes(const Problem& problem) {
  const std::scoped_lock lock(mutex_);
  const auto& [cublas, cusolver, blas, solver, solver_is_free] = *handles_;
  const auto [dtype, n, method] = problem;
  int elements = 0;
  check_solver(is_cholesky(method)
                   ? HEADRACE_ROUTINE(cusolver, cusolverDnSpotrf_bufferSize, dtype)(
                         solver.get(), CUBLAS_FILL_MODE_LOWER, n, nullptr, n, &elements)
                   : HEADRACE_ROUTINE(cusolver, cusolverDnSgetrf_bufferSize, dtype)(
                         solver.get(), n, n, nullptr, n, &elements),
               "to size its workspace");
  return elements * size_of(dtype);
}

void Solver::factor(const LargeBatch& batch, DType dtype, std::span<std::byte> workspace,
                    CudaStream& stream) {
  const std::scoped_lock lock(mutex_);
  handles_->aim(stream, workspace);
  cudaEvent_t turn = handles_->solver_is_free.get();
  check_cuda(cudaStreamWaitEvent(stream.handle(), turn), "to wait for cuSOLVER");
  handles_->factor(batch, dtype, workspace);
  check_cuda(cudaEventRecord(turn, stream.handle()), "to record an event");
}

void Solver::Handles::factor(const LargeBatch& batch, DType dtype,
                             std::span<std::byte> workspace) const {
  const auto [matrices, factors, count, n, method] = batch.tiles;
  // LDL is LU without exchanges: D is the diagonal of U.
  const bool pivots = method == Method::lu;
  if (suits_batched_routines(count, n)) {
    auto** const pointers = reinterpret_cast<float**>(batch.pointers);
    if (is_cholesky(method)) {
      check_solver(HEADRACE_ROUTINE(cusolver, cusolverDnSpotrfBatched, dtype)(
                       solver.get(), CUBLAS_FILL_MODE_LOWER, n, pointers, n, batch.failures, count),
                   "to factor a batch");
    } else {
      check_cuda(HEADRACE_ROUTINE(cublas, cublasSgetrfBatched, dtype)(
                     blas.get(), n, pointers, n, pivots ? batch.exchanges : nullptr, batch.failures,
                     count),
                 "to factor a batch");
    }
    return;
  }
  auto* const work = reinterpret_cast<float*>(workspace.data());
  const auto room = static_cast<int>(std::ssize(workspace) / size_of(dtype));
  for (Index item = 0; item < count; ++item) {
    float* const copy = floats_at(batch.copies, dtype, item * n * n);
    int* const failure = batch.failures + item;
    check_solver(is_cholesky(method)
                     ? HEADRACE_ROUTINE(cusolver, cusolverDnSpotrf, dtype)(
                           solver.get(), CUBLAS_FILL_MODE_LOWER, n, copy, n, work, room, failure)
                     : HEADRACE_ROUTINE(cusolver, cusolverDnSgetrf, dtype)(
                           solver.get(), n, n, copy, n, work,
                           pivots ? batch.exchanges + (item * n) : nullptr, failure),
                 "to factor a matrix");
  }
}

void Solver::substitute(const LargeSolveBatch& batch, DType dtype, std::span<std::byte> workspace,
                        CudaStream& stream) {
  const std::scoped_lock lock(mutex_);
  handles_->aim(stream, workspace);
  const auto& [cublas, cusolver, blas, solver, solver_is_free] = *handles_;
  const auto [factors, sides, solutions, count, n, columns, method] = batch.tiles;
  static constexpr Complex<float> kSingleOne{1, 0};
  static constexpr Complex<double> kDoubleOne{1, 0};
  const float* one = real_dtype(dtype) == DType::float32
                         ? &kSingleOne.re
                         : reinterpret_cast<const float*>(&kDoubleOne);
  // Transposed, T × X = B is Xᵀ × Tᵀ = Bᵀ.
  for (const auto [fill, operation, diagonal] : triangles_of(method)) {
    if (suits_batched_routines(count, n)) {
      check_cuda(HEADRACE_ROUTINE(cublas, cublasStrsmBatched, dtype)(
                     blas.get(), CUBLAS_SIDE_RIGHT, fill, operation, diagonal, columns, n, one,
                     reinterpret_cast<const float**>(batch.factor_pointers), n,
                     reinterpret_cast<float**>(batch.solution_pointers), columns, count),
                 "to solve a batch");
      continue;
    }
    for (Index item = 0; item < count; ++item) {
      check_cuda(HEADRACE_ROUTINE(cublas, cublasStrsm_v2, dtype)(
                     blas.get(), CUBLAS_SIDE_RIGHT, fill, operation, diagonal, columns, n, one,
                     floats_at(factors, dtype, item * factor_rows(method, n) * n), n,
                     floats_at(solutions, dtype, item * n * columns), columns),
                 "to solve a system");
    }
  }
}

}  // namespace headrace::linalg
