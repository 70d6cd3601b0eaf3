#pragma once

#include <memory>

#include "core/device/device.hpp"

namespace headrace {

std::unique_ptr<Stream> make_cuda_stream(int ordinal, Urgency urgency);

}  // namespace headrace
