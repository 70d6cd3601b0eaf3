#include "daemon/status/picture.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "daemon/status/advice.hpp"
#include "daemon/status/figures.hpp"
#include "proto/report.hpp"

namespace headrace::status {
namespace {

using proto::Json;
using proto::kStageNames;
using proto::Strip;
using proto::Timeline;

constexpr std::array kColours{"#3b82d6", "#1fa39a", "#e58f1f", "#9a6fd8", "#d9587f"};
constexpr const char* kInk = "#1c2430";
constexpr const char* kFaint = "#5b6675";
constexpr const char* kTrack = "#eef1f5";

constexpr int kWidth = 900;
constexpr int kMargin = 20;
constexpr int kPlotLeft = 92;
constexpr int kPlotWidth = 700;
constexpr int kPlotTop = 72;
constexpr int kRowHeight = 32;
constexpr int kLeastLaneHeight = 10;
constexpr int kRowGap = 6;
constexpr int kLineHeight = 19;
constexpr std::size_t kLineLength = 112;

struct Box {
  int x;
  int y;
  int width;
  int height;
};

/// The stretch of the strips' clock that is drawn.
struct Period {
  Period(const Json& report, const Timeline& timeline)
      : origin(timeline.origin), seconds(report.at("seconds")) {}

  double origin;
  double seconds;
};

/// A track, filled in each column to the share of that time in which the stage was busy.
Markup draw_lane(std::span<const Strip> strips, std::size_t stage, Period period, Box box,
                 int column_width) {
  Markup lane(R"(<rect class="track" x="{}" y="{}" width="{}" height="{}" fill="{}"/>)", box.x,
              box.y, box.width, box.height, kTrack);
  if (strips.empty() || period.seconds <= 0) return lane;

  const double step = period.seconds * column_width / box.width;
  const int base = box.y + box.height;
  std::string path = fmt::format("M{} {}", box.x, base);
  double last_height = 0;
  for (int column = 0; column * column_width < box.width; ++column) {
    const double from = period.origin + column * step;
    double busy = 0;
    for (const Strip& strip : strips) busy += strip.busy_seconds(stage, from, from + step);
    const double halves = 2 * box.height * busy / (step * static_cast<double>(strips.size()));
    const double height = busy > 0 ? std::max(std::round(halves), 1.0) / 2 : 0;
    if (height == last_height) continue;
    path += fmt::format("H{}V{}", box.x + column * column_width, base - height);
    last_height = height;
  }
  lane += Markup(R"(<path data-stage="{}" fill="{}" d="{}H{}V{}Z"/>)", kStageNames.at(stage),
                 kColours.at(stage), path, box.x + box.width, base);
  return lane;
}

Markup label(int x, int y, std::string_view text, bool is_strong, const char* anchor = "start") {
  return Markup(R"(<text x="{}" y="{}" text-anchor="{}" {}>{}</text>)", x, y, anchor,
                is_strong ? Markup(R"(class="ink" fill="{}" font-weight="600")", kInk)
                          : Markup(R"(class="faint" fill="{}")", kFaint),
                text);
}

Markup draw_row(const Json& report, const Timeline& timeline, std::size_t stage, Box row) {
  const char* const name = kStageNames.at(stage);
  const bool is_bottleneck = report.at("bottleneck") == name;
  const Period period(report, timeline);
  const int baseline = row.y + row.height / 2 + 5;
  Markup drawn = label(kMargin, baseline, name, is_bottleneck);
  if (timeline.strips.empty()) return drawn += draw_lane({}, stage, period, row, 1);

  const int workers = static_cast<int>(timeline.strips.size());
  const int pitch = row.height / workers;
  Box lane{row.x, row.y, row.width, workers > 1 ? pitch - 1 : pitch};
  for (const Strip& strip : timeline.strips) {
    drawn += Markup("<g><title>{} on {}</title>{}</g>", name, strip.device,
                    draw_lane({&strip, 1}, stage, period, lane, 1));
    lane.y += pitch;
  }
  const double busy = report.at("stages").at(name).at("busy_seconds");
  const double share = period.seconds > 0 ? std::min(busy / workers / period.seconds, 1.0) : 0;
  return drawn += label(kWidth - kMargin, baseline, percent(share) + " busy", is_bottleneck, "end");
}

/// Its name, and its length in seconds.
std::pair<const char*, double> unit_for(double seconds) {
  if (seconds < 1) return {"ms", 1e-3};
  if (seconds < 5 * 60) return {"s", 1};
  if (seconds < 5 * 3600) return {"min", 60};
  return {"h", 3600};
}

/// Up to ten round ticks.
Markup draw_axis(double seconds, int y) {
  if (seconds <= 0) return {};
  const auto [unit, length] = unit_for(seconds);
  const double whole = seconds / length;
  double tick = std::pow(10, std::floor(std::log10(whole / 10)));
  for (const double factor : {2.0, 2.5, 2.0}) {
    if (whole / tick > 10) tick *= factor;
  }
  Markup axis;
  for (int count = 0; count * tick <= whole; ++count) {
    const int x = kPlotLeft + static_cast<int>(std::lround(kPlotWidth * count * tick / whole));
    axis += Markup(R"(<path class="tick" stroke="{}" d="M{} {}v4"/>)", kFaint, x, y);
    axis += label(x, y + 18, fmt::format("{:g} {}", count * tick, unit), false, "middle");
  }
  return axis;
}

Markup draw_heading(const Json& report, const Timeline& timeline) {
  std::string figures = duration(report.at("seconds"));
  if (report.at("state") != "succeeded") figures += " · " + report["state"].get<std::string>();
  if (!report.at("overlap").is_null()) figures += " · overlap " + percent(report["overlap"]);
  if (!report.at("bottleneck").is_null()) {
    figures += " · bottleneck " + report["bottleneck"].get<std::string>();
  }
  std::string work = fmt::format("{} in {}", counted(report.at("tiles"), "tile", "tiles"),
                                 counted(report.at("passes"), "pass", "passes"));
  for (const Strip& strip : timeline.strips) {
    work += (&strip == &timeline.strips.front() ? " on " : ", ") + strip.device;
  }
  return Markup(R"(<g font-size="17">{}</g>{})", label(kMargin, 32, figures, true),
                label(kMargin, 54, work, false));
}

/// SVG does not break lines by itself.
std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (text.size() > kLineLength) {
    lines.push_back(text.substr(0, text.rfind(' ', kLineLength) + 1));
    text.remove_prefix(lines.back().size());
  }
  lines.push_back(text);
  return lines;
}

}  // namespace

Markup draw_timeline(const Json& report, const Timeline& timeline) {
  const int row_height =
      std::max(kRowHeight, kLeastLaneHeight * static_cast<int>(timeline.strips.size()));
  Markup drawn = draw_heading(report, timeline);
  int y = kPlotTop;
  for (std::size_t stage = 0; stage < kStageNames.size(); ++stage) {
    drawn += draw_row(report, timeline, stage, {kPlotLeft, y, kPlotWidth, row_height});
    y += row_height + kRowGap;
  }
  drawn += Markup(R"(<g font-size="11">{}</g>)", draw_axis(report.at("seconds"), y - kRowGap));

  const std::string_view sentence = advice(report, timeline);
  y += kLineHeight + kRowGap;
  for (const std::string_view line : lines_of(sentence)) {
    y += kLineHeight;
    drawn += Markup(R"(<text class="ink advice" x="{}" y="{}" fill="{}">{}</text>)", kMargin, y,
                    kInk, line);
  }
  return Markup(R"(<svg xmlns="http://www.w3.org/2000/svg" class="headrace-timeline" role="img" )"
                R"(aria-label="When each stage was busy. {2}" width="{0}" height="{1}" )"
                R"(viewBox="0 0 {0} {1}" font-family="system-ui, sans-serif" font-size="13">)"
                R"(<rect class="paper" width="{0}" height="{1}" rx="8" fill="#fff"/>{3}</svg>)",
                kWidth, y + kMargin, sentence, drawn);
}

Markup draw_thumbnail(const Json& report, const Timeline& timeline) {
  constexpr int kSmallWidth = 150;
  constexpr int kColumnWidth = 3;
  constexpr int kPitch = 8;
  if (timeline.strips.empty()) return {};
  Markup drawn;
  int y = 0;
  for (std::size_t stage = 0; stage < kStageNames.size(); ++stage, y += kPitch) {
    drawn += draw_lane(timeline.strips, stage, {report, timeline}, {0, y, kSmallWidth, kPitch - 1},
                       kColumnWidth);
  }
  return Markup(R"(<svg role="img" width="{}" height="{}"><title>{}</title>{}</svg>)", kSmallWidth,
                y, advice(report, timeline), drawn);
}

}  // namespace headrace::status
