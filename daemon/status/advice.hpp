#pragma once

#include <string_view>

#include "proto/timeline.hpp"

namespace headrace::status {

/// A sentence on where a job's time went, and what would help.
std::string_view advice(const proto::Json& report, const proto::Timeline& timeline);

}  // namespace headrace::status
