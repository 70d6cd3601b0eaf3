#pragma once

#include <string_view>

#include "daemon/status/markup.hpp"
#include "proto/timeline.hpp"

/// Timelines in SVG. They have no script, style sheet or id, so they can be put in any page, whose
/// own styles may recolour their classes.
namespace headrace::status {

/// How every timeline begins.
inline constexpr std::string_view kTimelineOpening =
    R"(<svg xmlns="http://www.w3.org/2000/svg" class="headrace-timeline")";

/// A row for each stage, with a lane in it for each worker, between the job's figures and advice.
Markup draw_timeline(const proto::Json& report, const proto::Timeline& timeline);

/// The rows alone, small enough for a table, with the mean of the workers.
Markup draw_thumbnail(const proto::Json& report, const proto::Timeline& timeline);

}  // namespace headrace::status
