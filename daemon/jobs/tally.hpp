#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "proto/json.hpp"
#include "proto/timeline.hpp"

namespace headrace::jobs {

class Workplace;

/// Keeps a job's report, and any timeline, up to date with what its workers say during one attempt.
class Tally {
 public:
  explicit Tally(proto::Json& report, proto::Timeline* timeline = nullptr);

  void adopt_plan(const proto::Json& plan, const proto::Json& job);
  /// The totals of a worker's present stay.
  void record_usage(const Workplace& place, const proto::Json& usage);
  /// If the worker joins again, its totals start from nothing.
  void close_stay(const Workplace& place);
  void warn(const std::string& warning);
  void record_time();
  /// Takes the answer to the last `finish`.
  void conclude(const proto::Json& finished);

 private:
  struct Share {
    proto::Json closed;  // the sum of earlier stays
    proto::Json open;
    std::optional<std::size_t> strip;  // its place in the timeline
    std::optional<proto::Strip> closed_strip;
  };

  void record_strip(Share& share, const Workplace& place, const proto::Json& timeline);
  void record_tiles(std::int64_t newly_done);

  proto::Json* report_;
  proto::Timeline* timeline_;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::int64_t planned_tiles_ = 0;  // negative for an endless job
  std::int64_t resumed_tiles_ = 0;
  std::optional<double> seconds_at_ceilings_;
  std::map<const Workplace*, Share> shares_;
};

}  // namespace headrace::jobs
