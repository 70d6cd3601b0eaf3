#pragma once

#include <string>

namespace ceilings {

/// Moves the bytes of a job with one or two `inputs`, and computes nothing. Its rates count what is
/// written.
void measure_relay(std::size_t inputs, const std::string& folder, std::size_t size, unsigned cores);

}  // namespace ceilings
