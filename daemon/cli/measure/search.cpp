#include "daemon/cli/measure/search.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "proto/failure.hpp"

namespace headrace::cli {
namespace {

using proto::Json;

constexpr int kRuns = 5;
constexpr int kRunsToConfirm = 2 * kRuns;
constexpr double kLeastNoise = 0.03;

double quantile(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)],
                   place - static_cast<double>(below));
}

/// Between the quartiles, as a share of the median.
double spread_of(const Trial& trial) {
  return (quantile(trial.runs, 0.75) - quantile(trial.runs, 0.25)) / trial.median();
}

double noise_between(const Trial& a, const Trial& b) {
  return std::max(kLeastNoise, spread_of(a) + spread_of(b));
}

bool beats(const Trial& trial, const Trial& rival) {
  return trial.runs.size() == kRuns &&
         trial.median() * (1 + noise_between(trial, rival)) < rival.median();
}

/// The first run does not show that, for it may have compiled kernels.
bool has_lost(const Trial& trial, const Trial& rival) {
  constexpr double kHopeless = 1.25;
  return trial.runs.size() >= 3 && std::ranges::min(trial.runs) > kHopeless * rival.median();
}

class Search {
 public:
  explicit Search(const Bench& bench) : bench_(&bench) {}

  Findings run(const std::vector<Knob>& knobs) {
    Trial& standard = found_.standard = {.name = "default"};
    do {
      standard.runs.push_back(bench_->run(standard.options));
    } while (standard.runs.size() < kRuns && bench_->has_time_for(1));
    found_.trials.push_back(found_.best = standard);
    try_out("serial", {{"buffers", 1}});
    for (const Knob& knob : knobs) turn(knob);
    confirm();
    return std::move(found_);
  }

 private:
  void turn(const Knob& knob) {
    const Trial incumbent = found_.best;
    for (const Json& value : knob.values) {
      if (!bench_->has_time_for(kRuns + kRunsToConfirm)) {
        found_.skipped.push_back(knob.name);
        return;
      }
      Json options = incumbent.options;
      options[knob.name] = value;
      const Trial& trial = try_out(knob.name, std::move(options));
      if (beats(trial, incumbent) && trial.median() < found_.best.median()) found_.best = trial;
    }
  }

  const Trial& try_out(const std::string& name, Json options) {
    Trial& trial = found_.trials.emplace_back(Trial{.name = name, .options = std::move(options)});
    do {
      run_once(trial);
    } while (!trial.error && trial.runs.size() < kRuns && !has_lost(trial, found_.best) &&
             bench_->has_time_for(1));
    return trial;
  }

  void run_once(Trial& trial) {
    try {
      if (!trial.error) trial.runs.push_back(bench_->run(trial.options));
    } catch (const proto::Failure& failure) {
      if (failure.kind == proto::kind::kCancelled) throw;
      trial.runs.clear();
      trial.error = failure.message;
    }
  }

  /// The best of many trials was partly lucky, and the host may have changed since the first.
  void confirm() {
    Trial& standard = found_.standard;
    Trial& best = found_.best;
    if (!best.options.empty()) {
      standard.runs.clear();
      best.runs.clear();
      do {
        standard.runs.push_back(bench_->run(standard.options));
        run_once(best);
      } while (standard.runs.size() < kRuns && bench_->has_time_for(0));
    }
    found_.noise = noise_between(standard, best.error ? standard : best);
    if (!beats(best, standard)) best = standard;
  }

  const Bench* bench_;
  Findings found_;
};

}  // namespace

double Trial::median() const { return quantile(runs, 0.5); }

Findings search(const std::vector<Knob>& knobs, const Bench& bench) {
  return Search(bench).run(knobs);
}

}  // namespace headrace::cli
