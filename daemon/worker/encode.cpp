#include "daemon/worker/encode.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "kernels/common/dispatch.hpp"
#include "kernels/scalar/cast.cuh"
#include "proto/text.hpp"

namespace headrace::worker {
namespace {

using proto::Json;
using proto::real_to_json;

Json encode_stages(const PerStage<StageUsage>& stages) {
  Json encoded;
  for (const Stage stage : kStages) {
    const StageUsage& usage = stages[stage];
    encoded[std::string(kStageNames[stage])] = {{"bytes", usage.bytes},
                                                {"busy_seconds", usage.busy_seconds},
                                                {"overlapped_seconds", usage.overlapped_seconds},
                                                {"starved_seconds", usage.starved_seconds},
                                                {"blocked_seconds", usage.blocked_seconds},
                                                {"limiting_seconds", usage.limiting_seconds}};
  }
  return encoded;
}

Json encode_paths(const PerPath<Index>& bytes) {
  Json encoded = Json::object();
  for (const TransferPath path : kPaths) {
    if (bytes[path] > 0) encoded[std::string(kPathNames[path])] = bytes[path];
  }
  return encoded;
}

template <class T>
Json encode_element(const std::byte* bytes) {
  T element;
  std::memcpy(&element, bytes, sizeof element);
  if constexpr (ComplexNumber<T>) {
    return Json::array({real_to_json(element.re), real_to_json(element.im)});
  } else if constexpr (Real<T> || Narrow<T>) {
    return real_to_json(scalar::cast<double>(element));
  } else {
    return element;
  }
}

/// Moves `next` past the elements that it encodes.
Json encode_elements(DType dtype, std::span<const Index> shape, const std::byte*& next) {
  if (shape.empty()) {
    const std::byte* const element = std::exchange(next, next + size_of(dtype));
    return visit_dtype(dtype, [&]<class T>() { return encode_element<T>(element); });
  }
  Json list = Json::array();
  for (Index i = 0; i < shape.front(); ++i) {
    list.push_back(encode_elements(dtype, shape.subspan(1), next));
  }
  return list;
}

Json or_null(const auto& value) { return value.empty() ? Json() : Json(value); }

/// Without the search for its name, which would take quadratic time over a large container.
void append(Json& object, const std::string& name, Json value) {
  object.get_ref<Json::object_t&>().emplace_back(name, std::move(value));
}

Json encode_attributes(const std::vector<Attribute>& attributes) {
  Json encoded = Json::object();
  for (const Attribute& attribute : attributes) {
    append(encoded, attribute.name, Json::parse(attribute.json));
  }
  return encoded;
}

}  // namespace

Json encode(const DeviceSummary& device) {
  return {{"name", device.name},
          {"description", device.description},
          {"device_budget", device.device_budget},
          {"host_budget", device.host_budget},
          {"streams", device.streams},
          {"io_threads", device.io_threads},
          {"devices", device.devices}};
}

Json encode(const FileDescription& file) {
  Json counts = Json::object();
  for (const auto& [what, count] : file.counts) counts[what] = count;
  return {{"format", file.format},
          {"version", or_null(file.version)},
          {"dtype", name_of(file.dtype)},
          {"shape", file.shape},
          {"bytes", volume(file.shape) * size_of(file.dtype)},
          {"order", file.order},
          {"byte_order", file.byte_order},
          {"chunks", or_null(file.chunks)},
          {"shards", or_null(file.shards)},
          {"codec", or_null(file.codec)},
          {"dimension_names", or_null(file.metadata.dimension_names)},
          {"attrs", encode_attributes(file.metadata.attributes)},
          {"counts", std::move(counts)}};
}

Json encode(const Listing& listing) {
  Json arrays = Json::object();
  for (const auto& [name, description, problem] : listing.entries) {
    append(arrays, name, description ? encode(*description) : Json{{"error", problem}});
  }
  return {{"format", listing.format}, {"arrays", std::move(arrays)}};
}

Json encode(const PlanSummary& plan, const DeviceSummary& device) {
  Json arrays = Json::object();
  for (const NamedArray& array : plan.arrays) {
    arrays[array.name] = {{"dtype", name_of(array.dtype)}, {"shape", array.shape}};
  }
  Json passes = Json::array();
  Index read_bytes = 0;
  Index written_bytes = 0;
  for (const PassSummary& pass : plan.passes) {
    passes.push_back({{"results", pass.results},
                      {"grid", pass.grid},
                      {"tile", pass.tile},
                      {"tiles", pass.tiles},
                      {"segments", pass.segments},
                      {"divisible", pass.divisible},
                      {"read_bytes", pass.read_bytes},
                      {"written_bytes", pass.written_bytes},
                      {"device_bytes", pass.device_bytes}});
    read_bytes += pass.read_bytes;
    written_bytes += pass.written_bytes;
  }
  return {{"device", device.name},
          {"arrays", std::move(arrays)},
          {"passes", std::move(passes)},
          {"read_bytes", read_bytes},
          {"written_bytes", written_bytes},
          {"peak_device_bytes", plan.peak_device_bytes},
          {"peak_host_bytes", plan.peak_host_bytes},
          {"scratch_bytes", plan.scratch_bytes},
          {"warnings", plan.warnings}};
}

Json encode(const Resumption& resume) {
  return {{"pass", resume.pass}, {"segments", resume.segments}, {"tiles", resume.tiles}};
}

Json encode(const JobUsage& usage) {
  return {
      {"stages", encode_stages(usage.stages)},      {"tiles", usage.tiles},
      {"span_seconds", usage.span_seconds},         {"hidden_seconds", usage.hidden_seconds},
      {"hideable_seconds", usage.hideable_seconds}, {"peak_device_bytes", usage.peak_device_bytes},
      {"peak_host_bytes", usage.peak_host_bytes},   {"transfer", encode_paths(usage.paths)}};
}

Json encode(const DeviceUsage& usage) {
  return {{"stages", encode_stages(usage.stages)},
          {"device_bytes", usage.device_bytes},
          {"host_bytes", usage.host_bytes},
          {"stalled_seconds", usage.stalled_seconds}};
}

Json encode(const ReportedValue& value) {
  // The limit on elements does not bound the lists of a shape such as (10**9, 0).
  constexpr Index kMostEmptyLists = 4096;
  const Shape outer(value.shape.begin(), std::ranges::find(value.shape, 0));
  if (value.bytes.empty() && volume(outer) > kMostEmptyLists) return Json::array();

  const std::byte* next = value.bytes.data();
  return encode_elements(value.dtype, value.shape, next);
}

proto::Failure encode(const Error& error) {
  proto::Failure failure(name_of(error.kind), "{}", error.what());
  if (const auto& slip = error.misspelling) {
    failure.message += proto::suggestion(slip->word, slip->known);
  }
  if (const auto& place = error.place)
    failure.place = {{place->section, place->key}, place->offset};
  return failure;
}

}  // namespace headrace::worker
