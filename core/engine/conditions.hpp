#pragma once

#include <optional>
#include <string>

#include "core/engine/typed_job.hpp"
#include "core/format/files.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// What a job is checked and planned under.
struct Conditions {
  const Files* files = nullptr;
  std::optional<int> standard_output;
  Language language;
  Limits limits;
  Index flow_bytes = 0;  // of the host budget, for the rings of pipes beyond what windows need
  Index default_chunk_bytes = 0;  // the most that leave the budgets room for the rest
  std::string work_id;            // whose leftovers count as space in hand; empty for a mere plan
};

}  // namespace headrace
