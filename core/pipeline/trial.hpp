#pragma once

#include <cstdint>
#include <optional>

#include "core/base/units.hpp"

namespace headrace {

/// Finds out, early in a large run, whether its loads are quicker mixed than staged. Staging is
/// timed before and after, and the better time counts, so that a slow start cannot decide. Windows
/// that were pinned ahead flatter a short turn, so mixing goes on only for as long as it keeps
/// ahead.
class Trial {
 public:
  static constexpr Index kWarmBytes = 256 * kMiB;
  static constexpr Index kTimedBytes = kGiB;
  static constexpr Index kWatchedBytes = 4 * kGiB;  // after that, so that one hitch cannot end it

  enum class Verdict : std::uint8_t {
    mixed,
    staged,
    undecided,  // something else limits this job, so it says nothing of the next
  };

  /// Whether a run could gain more than the trial costs it.
  static bool is_worthwhile(double read_bytes, Index threads);

  [[nodiscard]] bool wants_mixed() const {
    return verdict_ ? verdict_ == Verdict::mixed : turn_ == Turn::mixed;
  }
  [[nodiscard]] std::optional<Verdict> verdict() const { return verdict_; }
  [[nodiscard]] bool is_over() const { return verdict_ && verdict_ != Verdict::mixed; }

  /// So many bytes have reached the device.
  void note(bool were_registered, Index bytes, double time);
  void abandon() { verdict_ = verdict_.value_or(Verdict::undecided); }

 private:
  enum class Turn : std::uint8_t { staged_before, mixed, staged_after };

  void end_turn(double rate);

  Turn turn_ = Turn::staged_before;
  Index warmed_ = 0;
  Index timed_ = 0;
  double timed_from_ = 0;
  double staged_rate_ = 0;
  double mixed_rate_ = 0;
  std::optional<Verdict> verdict_;
};

}  // namespace headrace
