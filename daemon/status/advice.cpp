#include "daemon/status/advice.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace headrace::status {
namespace {

using proto::Json;
using proto::Strip;
using Advice = std::optional<std::string_view>;

constexpr double kTooShortToJudge = 0.1;  // seconds
constexpr double kLowOverlap = 0.5;
constexpr double kNearlyAlways = 0.8;  // beside a stage that busy, overlap has little to win
constexpr int kFewTiles = 4;           // in a pass

Advice on_time_outside_tiles(const Json& report, const proto::Timeline& timeline) {
  if (timeline.strips.empty()) return std::nullopt;
  const double seconds = report.at("seconds");
  const double first = std::ranges::min(timeline.strips, {}, &Strip::start).start - timeline.origin;
  const double last = std::ranges::max(timeline.strips, {}, &Strip::end).end() - timeline.origin;
  if (first > seconds / 2) {
    return "Most of the time passed before the first tile, in opening files, compiling kernels or "
           "waiting for memory; kernels are cached, and fewer files open sooner.";
  }
  if (last >= seconds / 2) return std::nullopt;
  if (report.at("state") != "succeeded") {
    return "Nothing has moved for most of the time, so look for a pipe that waits, a slow disk, or "
           "other jobs that hold the device's memory.";
  }
  return "Most of the time passed after the last tile, in getting the outputs safely onto the "
         "disk; a faster disk or smaller outputs would help.";
}

Advice on_overlap(const Json& report) {
  const Json& overlap = report.at("overlap");
  if (overlap.is_null() || overlap >= kLowOverlap) return std::nullopt;
  const double workers = std::max(static_cast<double>(report.at("devices").size()), 1.0);
  const auto fills_the_time = [&](const Json& stage) {
    return stage.at("busy_seconds") >= kNearlyAlways * workers * report.at("seconds").get<double>();
  };
  if (std::ranges::any_of(report.at("stages"), fills_the_time)) return std::nullopt;
  if (report.at("tiles") < kFewTiles * report.at("passes").get<int>()) {
    return "There were too few tiles for the stages to overlap; a smaller chunk would give more.";
  }
  const auto took_turns = [](const Json& stage) {
    return stage.at("overlapped_seconds") <= 0.01 * stage.at("busy_seconds").get<double>();
  };
  if (std::ranges::all_of(report.at("stages"), took_turns)) {
    return "The stages took turns, as they do with one buffer; with three, the default, they work "
           "at the same time.";
  }
  return "The stages often waited; more buffers or memory would help, unless the job waited for a "
         "pipe, or for other work on this host.";
}

std::string_view on_bottleneck(const Json& report) {
  static const std::map<std::string, std::string_view> kByStage{
      {"read",
       "Reading set the pace, so a faster device would not help; faster storage, a lighter codec "
       "or more cores would."},
      {"h2d",
       "Copying to the device set the pace; narrower input dtypes would help, as would more device "
       "memory if the plan reads anything twice."},
      {"compute",
       "Computing set the pace; a cheaper expression or more devices would help, as would float32 "
       "if it uses float64."},
      {"d2h",
       "Copying from the device set the pace; narrower output dtypes or fewer outputs would help."},
      {"write",
       "Writing set the pace; narrower output dtypes or faster storage would help, as would a "
       "lighter codec if the output is compressed."}};
  if (report.at("bottleneck") == "compute" && report.value("device", Json()) == "cpu") {
    return "Computing set the pace, and on the CPU; a GPU would help.";
  }
  return kByStage.at(report.at("bottleneck"));
}

}  // namespace

std::string_view advice(const Json& report, const proto::Timeline& timeline) {
  if (report.at("state") == "queued") return "The job is waiting for its turn.";
  const bool is_running = report.at("state") == "running";
  if (report.at("bottleneck").is_null()) {
    return is_running
               ? "The job is opening files, compiling kernels, or waiting for memory or data."
               : "No tile was run.";
  }
  if (report.at("seconds") < kTooShortToJudge) {
    return is_running ? "It is too early to tell what would help."
                      : "The job is too short for tuning to matter.";
  }
  if (const Advice outside = on_time_outside_tiles(report, timeline)) return *outside;
  return on_overlap(report).value_or(on_bottleneck(report));
}

}  // namespace headrace::status
