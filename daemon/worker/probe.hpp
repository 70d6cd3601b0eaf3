#pragma once

#include "core/engine/engine.hpp"
#include "proto/json.hpp"

namespace headrace::worker {

/// The `model` and `cores` for which a measurement holds.
proto::Json circumstances(const DeviceSummary& device);

/// What `doctor` says of the device, the host and the file systems of `folders`.
proto::Json probe(const DeviceSummary& device, const std::vector<std::string>& folders);

}  // namespace headrace::worker
