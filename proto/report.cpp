#include "proto/report.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace headrace::proto {
namespace {

Json overlap_of(const Json& usage) {
  constexpr double kLeastShareOfSpan = 0.05;
  const double hideable = usage.at("hideable_seconds");
  const double span = usage.at("span_seconds");
  if (hideable <= 0 || hideable < kLeastShareOfSpan * span) return nullptr;
  return std::clamp(usage.at("hidden_seconds").get<double>() / hideable, 0.0, 1.0);
}

/// The stage that the others waited for longest or, where none waited, the busiest.
Json bottleneck_of(const Json& stages) {
  Json bottleneck;
  std::pair<double, double> longest{0, 0};
  for (const char* name : kStageNames) {
    const Json& stage = stages.at(name);
    const std::pair seconds{stage.at("limiting_seconds").get<double>(),
                            stage.at("busy_seconds").get<double>()};
    if (seconds > longest) {
      longest = seconds;
      bottleneck = name;
    }
  }
  return bottleneck;
}

}  // namespace

Json new_report(const std::string& id) {
  Json stages;
  for (const char* name : kStageNames) {
    stages[name] = {{"bytes", 0}, {"busy_seconds", 0.0}, {"overlapped_seconds", 0.0}};
  }
  return {{"id", id},
          {"state", name_of(State::queued)},
          {"progress", 0.0},
          {"device", nullptr},
          {"devices", Json::array()},
          {"seconds", 0.0},
          {"passes", 0},
          {"tiles", 0},
          {"resumed_tiles", 0},
          {"stages", std::move(stages)},
          {"transfer", Json::object()},
          {"overlap", nullptr},
          {"bottleneck", nullptr},
          {"ceiling_fraction", nullptr},
          {"peak_device_bytes", 0},
          {"peak_host_bytes", 0},
          {"outputs", Json::object()},
          {"values", Json::object()},
          {"warnings", Json::array()},
          {"error", nullptr},
          {"owner", nullptr},
          {"attempts", nullptr}};
}

void record_usage(Json& report, const Json& usage) {
  for (const auto& [stage, figures] : report.at("stages").items()) {
    for (const auto& [name, figure] : figures.items()) {
      figure = usage.at("stages").at(stage).at(name);
    }
  }
  for (const char* name : {"tiles", "peak_device_bytes", "peak_host_bytes"}) {
    report[name] = usage.at(name);
  }
  report["transfer"] = usage.value("transfer", Json::object());
  report["overlap"] = overlap_of(usage);
  report["bottleneck"] = bottleneck_of(usage.at("stages"));
}

}  // namespace headrace::proto
