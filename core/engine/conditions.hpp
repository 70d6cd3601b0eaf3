#pragma once

#include <optional>
#include <string>

#include "core/engine/typed_job.hpp"
#include "core/format/files.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// What a plan takes from the budgets. Those of another day or device may differ, so work that goes
/// on from a checkpoint keeps these.
struct Budgets {
  Index device_bytes = 0;
  bool shared = false;
  Index chunk_bytes = 0;  // the most for the default chunks of outputs
};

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
