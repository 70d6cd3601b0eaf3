#pragma once

#include "core/expr/call.hpp"

namespace headrace::linear {

// The filters of scipy.ndimage whose weights are an array.

Value correlate(const Call& call);
Value convolve(const Call& call);
Value correlate1d(const Call& call);
Value convolve1d(const Call& call);
Value laplace(const Call& call);

}  // namespace headrace::linear
