#pragma once

#include "core/engine/engine.hpp"
#include "proto/json.hpp"

/// From the protocol's JSON to the engine's types.
namespace headrace::worker {

EngineSettings decode_settings(const proto::Json& settings);
InputSpec decode_input(const proto::Json& input);
JobOptions decode_options(const proto::Json& options);
/// Takes a job in any form that the socket does.
Job decode_job(const proto::Json& written);

}  // namespace headrace::worker
