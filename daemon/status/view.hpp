#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "proto/timeline.hpp"

/// What the status page and the timelines show, and how. Nothing here has a state, so any thread
/// may call it.
namespace headrace::status {

struct JobView {
  proto::Json report;
  proto::Timeline timeline;
  proto::Json job;       // null if it is too long to be shown
  double submitted = 0;  // seconds since 1970
  std::optional<double> ended;
};

/// The first few jobs of some kind.
struct Excerpt {
  std::vector<JobView> jobs;
  std::int64_t count = 0;  // with those left out
};

struct Overview {
  Excerpt running;
  Excerpt queued;
  std::vector<JobView> ended;  // the latest first
  bool has_older = false;
};

}  // namespace headrace::status
