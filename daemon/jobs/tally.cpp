#include "daemon/jobs/tally.hpp"

#include <algorithm>
#include <utility>

#include "daemon/jobs/workplace.hpp"
#include "proto/report.hpp"

namespace headrace::jobs {
namespace {

using proto::Json;

/// Adds usage to a sum, figure by figure. Peaks are of one worker, as budgets are.
void add(Json& sum, const Json& usage, bool is_peak = false) {
  if (usage.is_null()) return;
  if (sum.is_null()) {
    sum = usage;
  } else if (usage.is_object()) {
    for (const auto& [name, figure] : usage.items())
      add(sum[name], figure, name.starts_with("peak_"));
  } else if (is_peak) {
    sum = std::max(sum, usage);
  } else if (usage.is_number_integer()) {
    sum = sum.get<std::int64_t>() + usage.get<std::int64_t>();
  } else {
    sum = sum.get<double>() + usage.get<double>();
  }
}

}  // namespace

Tally::Tally(Json& report, proto::Timeline* timeline) : report_(&report), timeline_(timeline) {
  if (timeline_) *timeline_ = {};
}

void Tally::adopt_plan(const Json& plan, const Json& job) {
  Json& report = *report_;
  for (const Json& pass : plan.at("passes")) {
    const std::int64_t tiles = pass.at("tiles");
    planned_tiles_ = tiles < 0 || planned_tiles_ < 0 ? -1 : planned_tiles_ + tiles;
  }
  for (const auto& output : job.at("outputs").items()) {
    report["outputs"][output.key()] = plan.at("arrays").at(output.key());
  }
  resumed_tiles_ = plan.at("resume").at("tiles");
  if (const auto found = plan.find("prediction"); found != plan.end() && found->is_object())
    seconds_at_ceilings_ = found->at("seconds").get<double>();
  report["device"] = plan.at("device");
  report["devices"] = Json::array({plan.at("device")});
  report["passes"] = plan.at("passes").size();
  report["warnings"] = plan.at("warnings");
  report["resumed_tiles"] = resumed_tiles_;
  record_tiles(0);
}

void Tally::record_usage(const Workplace& place, const Json& usage) {
  Share& own = shares_[&place];
  own.open = usage;
  own.open.erase("timeline");
  if (timeline_) record_strip(own, place, usage.at("timeline"));
  Json sum;
  Json devices = Json::array();
  for (const auto& [where, share] : shares_) {
    const std::int64_t before = sum.is_null() ? 0 : sum["tiles"].get<std::int64_t>();
    add(sum, share.closed);
    add(sum, share.open);
    if (sum["tiles"] > before) devices.push_back(where->worker().device().at("name"));
  }
  proto::record_usage(*report_, sum);
  std::ranges::sort(devices.get_ref<Json::array_t&>(), std::less{});
  if (!devices.empty()) (*report_)["devices"] = std::move(devices);
  record_tiles(sum["tiles"]);
  record_time();
}

void Tally::close_stay(const Workplace& place) {
  const auto found = shares_.find(&place);
  if (found == shares_.end()) return;
  Share& share = found->second;
  add(share.closed, std::exchange(share.open, {}));
  if (share.strip) share.closed_strip = timeline_->strips[*share.strip];
}

void Tally::warn(const std::string& warning) { (*report_)["warnings"].push_back(warning); }

void Tally::record_time() {
  (*report_)["seconds"] =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
}

void Tally::conclude(const Json& finished) {
  Json& report = *report_;
  report["values"] = finished.at("values");
  report["seconds"] = finished.at("seconds");
  if (seconds_at_ceilings_ && report["devices"].size() == 1)
    report["ceiling_fraction"] = *seconds_at_ceilings_ / report["seconds"].get<double>();
  for (const Json& warning : finished.at("warnings")) warn(warning);
  for (const auto& [name, shape] : finished.at("shapes").items()) {
    report["outputs"][name]["shape"] = shape;
  }
  if (planned_tiles_ >= 0) report["progress"] = 1.0;
}

/// Workers are on one host, so they have one clock.
void Tally::record_strip(Share& share, const Workplace& place, const Json& timeline) {
  proto::Strip strip = proto::decode_strip(timeline.at(1));
  if (strip.levels.empty()) return;
  strip.device = place.worker().device().at("name");
  std::vector<proto::Strip>& strips = timeline_->strips;
  const double began = timeline.at(0);
  timeline_->origin = strips.empty() ? began : std::min(timeline_->origin, began);
  if (!share.strip) {
    share.strip = strips.size();
    strips.emplace_back();
  }
  strips[*share.strip] = share.closed_strip ? joined(*share.closed_strip, strip) : std::move(strip);
}

void Tally::record_tiles(std::int64_t newly_done) {
  const std::int64_t tiles = resumed_tiles_ + newly_done;
  const double share =
      static_cast<double>(tiles) / static_cast<double>(std::max<std::int64_t>(planned_tiles_, 1));
  (*report_)["tiles"] = tiles;
  (*report_)["progress"] = planned_tiles_ < 0 ? Json() : Json(std::min(share, 1.0));
}

}  // namespace headrace::jobs
