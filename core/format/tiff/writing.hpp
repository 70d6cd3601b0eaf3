#pragma once

#include "core/format/format.hpp"

namespace headrace::tiff {

FilePlan plan_tiff(const NewArray& array);

}  // namespace headrace::tiff
