#include "proto/timeline.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "proto/report.hpp"

namespace headrace::proto {
namespace {

constexpr int kStoredVersion = 1;
constexpr std::size_t kStageCount = kStageNames.size();

// Shares are kept to 2%, in characters that JSON need not escape.
constexpr char kIdle = '(';
constexpr char kAlwaysBusy = 'Z';
constexpr double kLevels = kAlwaysBusy - kIdle;

std::size_t bins_of(const Strip& strip) { return strip.levels.size() / kStageCount; }

double edge_of(const Strip& strip, std::size_t bin) {
  return strip.start + static_cast<double>(bin) * strip.step;
}

}  // namespace

void Strip::append(double share) {
  // The least work shows, or a stage of brief operations would seem to have had none.
  const double level = share > 0 ? std::clamp(std::round(share * kLevels), 1.0, kLevels) : 0;
  levels += static_cast<char>(kIdle + level);
}

double Strip::end() const { return edge_of(*this, bins_of(*this)); }

double Strip::busy_seconds(std::size_t stage, double from, double to) const {
  double seconds = 0;
  for (auto bin = static_cast<std::size_t>(std::max((from - start) / step, 0.0));
       bin < bins_of(*this) && edge_of(*this, bin) < to; ++bin) {
    const double within =
        std::min(to, edge_of(*this, bin + 1)) - std::max(from, edge_of(*this, bin));
    seconds += within * (levels[bin * kStageCount + stage] - kIdle) / kLevels;
  }
  return seconds;
}

Strip joined(const Strip& earlier, const Strip& later) {
  constexpr double kMostBins = 512;
  const double start = std::min(earlier.start, later.start);
  const double end = std::max(earlier.end(), later.end());
  Strip both{.step = std::max(earlier.step, later.step), .device = later.device};
  while (std::ceil(end / both.step) - std::floor(start / both.step) > kMostBins) both.step *= 2;
  both.start = std::floor(start / both.step) * both.step;
  while (both.end() < end) {
    const double from = both.end();
    const double to = from + both.step;
    for (std::size_t stage = 0; stage < kStageCount; ++stage) {
      both.append((earlier.busy_seconds(stage, from, to) + later.busy_seconds(stage, from, to)) /
                  both.step);
    }
  }
  return both;
}

Json encode_strip(const Strip& strip) {
  return Json::array({strip.start, strip.step, strip.levels, strip.device});
}

Strip decode_strip(const Json& encoded) {
  return {encoded.at(0), encoded.at(1), encoded.at(2), encoded.at(3)};
}

std::string stored_form(const Timeline& timeline) {
  Json strips = Json::array();
  for (const Strip& strip : timeline.strips) strips.push_back(encode_strip(strip));
  return to_text(
      {{"version", kStoredVersion}, {"origin", timeline.origin}, {"strips", std::move(strips)}});
}

Timeline timeline_from(std::string_view stored) {
  if (stored.empty()) return {};
  const Json parsed = parse_trusted(stored);
  if (parsed.at("version") != kStoredVersion) return {};
  Timeline timeline{.origin = parsed.at("origin")};
  for (const Json& strip : parsed.at("strips")) timeline.strips.push_back(decode_strip(strip));
  return timeline;
}

}  // namespace headrace::proto
