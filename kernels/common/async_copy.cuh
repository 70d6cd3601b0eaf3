#pragma once

// Copies from global to shared memory that pass through no register.

#include "kernels/common/types.cuh"

namespace headrace {

/// Unless `is_present`, it reads nothing and writes zeros.
template <class T>
HEADRACE_INLINE void start_copy(T* shared, const T* global, bool is_present = true) {
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  const unsigned bytes = is_present ? sizeof(T) : 0;
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(global),
                 "r"(bytes));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(global),
                 "n"(sizeof(T)), "r"(bytes));
  }
}

HEADRACE_INLINE void finish_copies() { asm volatile("cp.async.wait_all;" ::: "memory"); }

HEADRACE_INLINE void close_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all but this thread's latest `kPending` groups.
template <int kPending>
HEADRACE_INLINE void await_copy_groups() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

}  // namespace headrace
