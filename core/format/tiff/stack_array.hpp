#pragma once

#include <memory>

#include "core/array/array.hpp"
#include "core/format/tiff/catalog.hpp"

namespace headrace::tiff {

/// Reads a stack. `fill` is one element, for pieces that were never written.
std::shared_ptr<Array> stack_array(std::shared_ptr<Contents> contents, Stack stack,
                                   std::vector<std::byte> fill);

}  // namespace headrace::tiff
