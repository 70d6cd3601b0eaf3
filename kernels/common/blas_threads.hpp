#pragma once

#include <cblas.h>

#include <mutex>

namespace headrace {

/// Fixed blocks on our own threads give the same bits on any number of cores.
inline void keep_blas_to_the_calling_thread() {
  static std::once_flag once;
  std::call_once(once, openblas_set_num_threads, 1);
}

}  // namespace headrace
