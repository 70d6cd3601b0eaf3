#include "core/pipeline/trial.hpp"

#include <gtest/gtest.h>

#include <deque>

namespace headrace {
namespace {

struct Rates {
  double staged;
  double mixed;
  double start = 1;  // the share of its rate that the first turn reaches
  double end = 1;    // likewise, once the turns are over
};

/// Loads arrive seven tiles after their path is chosen, as in a run.
std::optional<Trial::Verdict> verdict_at(Rates rates) {
  constexpr Index kTile = 32 * kMiB;
  Trial trial;
  std::deque<bool> chosen(7, false);
  double time = 0;
  for (Index loaded = 0; loaded < 16 * kGiB; loaded += kTile) {
    const bool is_registered = chosen.front();
    const double later = trial.verdict() ? rates.end : 1;
    const double share = loaded < kGiB + Trial::kWarmBytes ? rates.start : later;
    time += kTile / (share * 1e9 * (is_registered ? rates.mixed : rates.staged));
    trial.note(is_registered, kTile, time);
    chosen.pop_front();
    chosen.push_back(trial.wants_mixed());
  }
  EXPECT_EQ(chosen.front(), trial.verdict() == Trial::Verdict::mixed);
  return trial.verdict();
}

TEST(Trial, TakesThePathThatIsClearlyQuicker) {
  EXPECT_EQ(verdict_at({.staged = 12, .mixed = 17}), Trial::Verdict::mixed);
  EXPECT_EQ(verdict_at({.staged = 25, .mixed = 17}), Trial::Verdict::staged);
}

TEST(Trial, LearnsNothingWhereSomethingElseSetsThePace) {
  EXPECT_EQ(verdict_at({.staged = 6, .mixed = 6.1}), Trial::Verdict::undecided);
  EXPECT_EQ(verdict_at({.staged = 1, .mixed = 17}), Trial::Verdict::undecided);
}

TEST(Trial, IsNotMisledByASlowStart) {
  EXPECT_EQ(verdict_at({.staged = 25, .mixed = 17, .start = 0.3}), Trial::Verdict::staged);
}

TEST(Trial, GoesBackToStagingIfRegisteringFallsBehind) {
  EXPECT_EQ(verdict_at({.staged = 16, .mixed = 18, .end = 0.7}), Trial::Verdict::undecided);
  EXPECT_EQ(verdict_at({.staged = 12, .mixed = 18, .end = 0.7}), Trial::Verdict::mixed);
}

TEST(Trial, IsOnlyForLargeRunsOnFewThreads) {
  EXPECT_TRUE(Trial::is_worthwhile(16e9, 4));
  EXPECT_FALSE(Trial::is_worthwhile(1e9, 4));
  EXPECT_FALSE(Trial::is_worthwhile(16e9, 16));
}

}  // namespace
}  // namespace headrace
