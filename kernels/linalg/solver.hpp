#pragma once

#include <memory>
#include <mutex>
#include <span>

#include "kernels/linalg/kernels.hpp"
#include "kernels/linalg/large.cuh"

namespace headrace::linalg {

/// cuSOLVER and cuBLAS, for one device. They are loaded rather than linked: with what they depend
/// on they are 450 MB, which a host that never factors a large matrix need not have.
class Solver {
 public:
  /// For the calling thread's current device.
  Solver();
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver();

  [[nodiscard]] Index workspace_bytes(const Problem& problem);
  /// Factors the copies, and sets the exchanges and failures.
  void factor(const LargeBatch& batch, DType dtype, std::span<std::byte> workspace,
              CudaStream& stream);
  /// Turns right-hand sides, which lie where their solutions belong, into those.
  void substitute(const LargeSolveBatch& batch, DType dtype, std::span<std::byte> workspace,
                  CudaStream& stream);

 private:
  struct Handles;

  std::mutex mutex_;  // a handle has one stream at a time
  std::unique_ptr<Handles> handles_;
};

}  // namespace headrace::linalg
