#pragma once

#include "daemon/jobs/spread_call.hpp"
#include "daemon/server/identity.hpp"
#include "proto/rules.hpp"

/// The parameters of `prepare`, `run`, `finish` and `discard`.
namespace headrace::server {

proto::rules::Rule spread_params(jobs::SpreadOrder::Verb verb);

/// From parameters that have passed that rule, and their job once it is checked. Throws Failure.
jobs::SpreadOrder spread_order(jobs::SpreadOrder::Verb verb, const proto::Json& params,
                               proto::Json job, const Identity& identity);

}  // namespace headrace::server
