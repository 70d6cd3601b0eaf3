#pragma once

#include "core/expr/call.hpp"

namespace headrace::linear {

// The filters of scipy.ndimage that are made of Gaussians and their derivatives.

/// Also gaussian_filter1d.
Value gaussian_filter(const Call& call);
Value gaussian_laplace(const Call& call);
Value gaussian_gradient_magnitude(const Call& call);

}  // namespace headrace::linear
