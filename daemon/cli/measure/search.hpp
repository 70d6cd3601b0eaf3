#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "proto/json.hpp"

/// Finds the options under which a job runs quickest, and knows nothing of how it is run.
namespace headrace::cli {

struct Knob {
  std::string name;
  proto::Json values;
};

/// The runs under one set of options.
struct Trial {
  std::string name;  // "default", "serial", or the knob that it turns
  proto::Json options = proto::Json::object();
  std::vector<double> runs;          // in seconds
  std::optional<std::string> error;  // with one, there are no runs

  [[nodiscard]] double median() const;
};

struct Findings {
  std::vector<Trial> trials;         // the default first, and then the serial baseline
  std::vector<std::string> skipped;  // knobs with values that there was no time for
  /// These two ran in turns at the end. They are the same trial if nothing was better.
  Trial standard;
  Trial best;
  double noise = 0;  // the share by which the one had to beat the other
};

struct Bench {
  /// Gives seconds, or throws Failure.
  std::function<double(const proto::Json& options)> run;
  /// Whether so many more runs would end in time.
  std::function<bool(int runs)> has_time_for;
};

/// Turns one knob at a time, and keeps a value only if it wins by more than the noise. Throws
/// Failure if the defaults fail, or it is interrupted.
Findings search(const std::vector<Knob>& knobs, const Bench& bench);

}  // namespace headrace::cli
