#pragma once

#include <string>
#include <vector>

#include "core/engine/job.hpp"
#include "core/expr/call.hpp"

namespace headrace {

/// The input's values as its key `decode` asks.
const Node* unpacked(const Context& context, const Node* stored, const JobInput& input,
                     const Metadata& metadata, std::vector<std::string>& warnings);

/// What a plain conversion of the input keeps.
Metadata kept_metadata(const InputSpec& input, Metadata metadata);

}  // namespace headrace
