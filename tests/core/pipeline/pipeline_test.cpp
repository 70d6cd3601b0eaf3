#include "core/pipeline/pipeline.hpp"

#include <gtest/gtest.h>

#include <future>
#include <latch>

#include "core/base/error.hpp"
#include "tests/core/pipeline/rig.hpp"

namespace headrace {
namespace {

TEST(Checker, SeesAMissingWaitAndNoOther) {
  for (const bool waits : {true, false}) {
    Checker checker;
    const auto device = checked_device(checker);
    const Memory memory = device->allocate(48);
    const auto first = device->make_stream(Urgency::ordinary);
    first->copy(memory.get() + 16, memory.get(), 16);
    const auto copied = first->record();
    if (waits) copied->wait();
    // Reported and not run, since a true race would also stop ThreadSanitizer.
    checker.touch(checker.new_actor(), {memory.get() + 20, 4, false});
    EXPECT_EQ(checker.races(), waits ? 0 : 1);
  }
}

class Streamed : public testing::TestWithParam<Workload> {};

TEST_P(Streamed, MatchesOneTileWhicheverStreamLags) {
  const auto expected = untiled(GetParam());
  for (int slow_stream = 0; slow_stream < 4; ++slow_stream) {
    Rig rig(slow_stream);
    const auto job = rig.job(GetParam(), kChunk, 2 + (slow_stream % 3));
    job->run(rig.pipeline);
    EXPECT_GT(job->account.usage.tiles, 16);
    EXPECT_EQ(job->outputs(), expected) << slow_stream;
  }
}

TEST_P(Streamed, SegmentsMayBeShuffledAndRepeated) {
  Rig rig;
  const auto job = rig.job(GetParam());
  job->run(rig.pipeline, [](std::vector<Index>& segments) {
    std::ranges::reverse(segments);
    segments.push_back(segments.front());
  });
  EXPECT_EQ(job->outputs(), untiled(GetParam()));
}

TEST_P(Streamed, WithOneBufferTheStagesTakeTurns) {
  Rig rig;
  const auto job = rig.job(GetParam(), kChunk, 1);
  job->run(rig.pipeline);
  EXPECT_EQ(job->outputs(), untiled(GetParam()));
  for (const StageUsage& stage : job->account.usage.stages) {
    EXPECT_GT(stage.busy_seconds, 0);
    EXPECT_EQ(stage.overlapped_seconds, 0);
  }
}

TEST_P(Streamed, AFailedReadOrWriteEndsTheRun) {
  Rig rig;
  for (const int failing : {0, 7, 40}) {
    const auto job = rig.job(GetParam());
    std::atomic<int> accesses = 0;
    job->before_access = [&](bool /*reads*/) {
      if (accesses++ == failing) throw Error(ErrorKind::input, "a bad sector");
    };
    EXPECT_EQ(failure_of(*job, rig.pipeline), ErrorKind::input);
  }
}

TEST_P(Streamed, SegmentsThatWereAnnouncedNeedNotRunAgain) {
  const auto expected = untiled(GetParam());
  Rig rig;
  for (const bool fails_a_read : {true, false}) {
    const auto job = rig.job(GetParam());
    std::atomic<int> accesses = 0;
    int failing = 0;
    job->before_access = [&](bool reads) {
      if (reads == fails_a_read && accesses++ == failing) throw Error(ErrorKind::input, "bad");
    };
    for (; failure_of(*job, rig.pipeline); failing += 1 + (failing / 8)) accesses = 0;
    EXPECT_EQ(job->outputs(), expected);
    for (const Pass& pass : job->plan().passes) {
      EXPECT_EQ(std::ssize(job->written[&pass.sweep]), pass.sweep.segments);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Pipeline, Streamed, testing::ValuesIn(workloads()),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Kept, Streamed, testing::Values(kept_product()));

TEST(Pipeline, JobsShareABudgetThatHoldsOnlySome) {
  Rig rig({}, 12 * kKiB);
  std::vector<std::unique_ptr<MemoryJob>> jobs;
  Index wanted = 0;
  for (const Workload& workload : workloads()) {
    wanted += jobs.emplace_back(rig.job(workload))->plan().passes[0].sweep.estimate.device_bytes;
  }
  ASSERT_GT(wanted, 12 * kKiB);
  {
    std::vector<std::jthread> clients;
    clients.reserve(jobs.size());
    for (const auto& job : jobs) clients.emplace_back([&] { job->run(rig.pipeline); });
  }
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    EXPECT_EQ(jobs[i]->outputs(), untiled(workloads()[i])) << workloads()[i];
  }
}

TEST(Pipeline, AStuckJobHoldsUpNoOtherAndCanBeCancelled) {
  Rig rig;
  const auto stuck = rig.job(workloads()[0]);
  std::latch entered(1);
  std::latch released(1);
  std::atomic<int> accesses = 0;
  stuck->before_access = [&](bool /*reads*/) {
    if (accesses++ > 0) return;
    entered.count_down();
    released.wait();
  };
  auto outcome = std::async(std::launch::async, [&] { return failure_of(*stuck, rig.pipeline); });
  entered.wait();

  const auto other = rig.job(workloads()[1]);
  other->run(rig.pipeline);
  EXPECT_EQ(other->outputs(), untiled(workloads()[1]));

  rig.pipeline.cancel(stuck->account);
  released.count_down();
  EXPECT_EQ(outcome.get(), ErrorKind::cancelled);
  EXPECT_EQ(failure_of(*stuck, rig.pipeline), ErrorKind::cancelled);
}

TEST(Pipeline, AFailedRequirementEndsTheRun) {
  Rig rig;
  const auto job = rig.job({"power", {"int32(x) ** int32(x)"}, {{1000}}});
  EXPECT_EQ(failure_of(*job, rig.pipeline), ErrorKind::value);
}

}  // namespace
}  // namespace headrace
