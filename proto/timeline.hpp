#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "proto/json.hpp"

namespace headrace::proto {

/// How busy one worker's stages were with a job, in equal bins of time.
struct Strip {
  /// Adds the next stage of the last bin, or else the first of a new one. `share` is from 0 to 1.
  void append(double share);
  [[nodiscard]] double end() const;
  [[nodiscard]] double busy_seconds(std::size_t stage, double from, double to) const;

  double start = 0;    // on the host's steady clock, and a multiple of `step`
  double step = 0;     // a power of two
  std::string levels;  // a character for each stage of each bin
  std::string device;
};

/// Both, in no more bins than a worker would use. They are of one worker, at different times.
Strip joined(const Strip& earlier, const Strip& later);

Json encode_strip(const Strip& strip);
Strip decode_strip(const Json& encoded);

/// What is drawn of a job's latest attempt. Its size does not grow with the number of tiles.
struct Timeline {
  double origin = 0;          // when the first worker began to prepare, on the strips' clock
  std::vector<Strip> strips;  // one for each worker
};

/// The form that is stored, which has a version.
std::string stored_form(const Timeline& timeline);
/// A version that this release does not know, or no text, gives no strips.
Timeline timeline_from(std::string_view stored);

}  // namespace headrace::proto
