#pragma once

#include "core/base/error.hpp"
#include "core/engine/engine.hpp"
#include "proto/failure.hpp"
#include "proto/json.hpp"

/// From the engine's types to the protocol's JSON.
namespace headrace::worker {

proto::Json encode(const DeviceSummary& device);
proto::Json encode(const FileDescription& file);
proto::Json encode(const Listing& listing);
proto::Json encode(const PlanSummary& plan, const DeviceSummary& device);
proto::Json encode(const Resumption& resume);
proto::Json encode(const JobUsage& usage);
proto::Json encode(const DeviceUsage& usage);
/// Nested lists, as NumPy's `tolist` gives.
proto::Json encode(const ReportedValue& value);
proto::Failure encode(const Error& error);

}  // namespace headrace::worker
