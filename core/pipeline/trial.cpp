#include "core/pipeline/trial.hpp"

#include <algorithm>

namespace headrace {

bool Trial::is_worthwhile(double read_bytes, Index threads) {
  // The driver pins for about three threads at a time, while copying gains from every core.
  constexpr Index kMostThreads = 8;
  return threads <= kMostThreads && read_bytes >= 8 * kTimedBytes;
}

void Trial::note(bool were_registered, Index bytes, double time) {
  if (is_over()) return;
  if (warmed_ < kWarmBytes) {  // loads that were chosen in the last turn are still arriving
    if (were_registered == wants_mixed()) {
      warmed_ += bytes;
    } else if (were_registered) {
      warmed_ = 0;
    }
    timed_from_ = time;
    return;
  }
  timed_ += bytes;
  if (timed_ < (verdict_ ? kWatchedBytes : kTimedBytes)) return;
  end_turn(static_cast<double>(timed_) / (time - timed_from_));
  warmed_ = timed_ = 0;
}

void Trial::end_turn(double rate) {
  constexpr double kSlowestCopying = 2e9;  // below it, a disk or the kernels set the pace
  constexpr double kClearWin = 1.05;
  constexpr double kClearLoss = 0.85;

  if (verdict_) {
    if (rate < staged_rate_) verdict_ = Verdict::undecided;
    return;
  }
  double& best = turn_ == Turn::mixed ? mixed_rate_ : staged_rate_;
  best = std::max(best, rate);
  if (turn_ == Turn::staged_before) {
    turn_ = Turn::mixed;
    if (rate < kSlowestCopying) abandon();
  } else if (mixed_rate_ < kClearWin * staged_rate_) {
    verdict_ = mixed_rate_ < kClearLoss * staged_rate_ ? Verdict::staged : Verdict::undecided;
  } else if (turn_ == Turn::mixed) {
    turn_ = Turn::staged_after;
  } else {
    verdict_ = Verdict::mixed;
  }
}

}  // namespace headrace
