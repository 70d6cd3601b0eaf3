#pragma once

#include <functional>

#include "proto/rpc.hpp"

namespace headrace::cli {

/// Answers with what `headrace plan --json` prints for a job, or with the refusal.
using Planner = std::function<proto::Answer(const proto::Json& job)>;

/// Whether the checked job has an output in a file, and all of those are there. An output appears
/// whole or not at all, so it is then done.
bool is_done(const proto::Json& job, const Planner& plan);

}  // namespace headrace::cli
