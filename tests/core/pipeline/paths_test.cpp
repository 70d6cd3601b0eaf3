#include <gmock/gmock.h>

#include <numeric>
#include <thread>

#include "tests/core/pipeline/rig.hpp"

namespace headrace {
namespace {

constexpr Staging kRoomy{.threads = 3, .buffers = 9, .buffer_bytes = 192, .coding_bytes = kMiB};
constexpr Index kTile = 2 * kKiB;
constexpr Index kArrayBytes = 7001 * 4;

struct Way {
  TransferChoice choice;
  TransferPath path;

  friend std::ostream& operator<<(std::ostream& out, const Way& way) {
    return out << kPathNames[way.path];
  }
};

Workload sum_of_two() { return {"sum", {"x + y"}, {{7001}, {7001}}}; }

std::unique_ptr<MemoryJob> job_by(TransferChoice choice, Rig& rig, const Workload& workload,
                                  Index buffers = 3) {
  auto job = rig.job(workload, kTile, buffers);
  job->transport.choice = choice;
  return job;
}

void expect_every_workload_to_match_one_tile(TransferChoice choice) {
  std::vector<Workload> all = workloads();
  // The tiles of those are seldom one run.
  all.push_back({"halos", {"x - uniform_filter(x, 9, mode='wrap')"}, {{7001}}});
  all.push_back({"two_passes", {"x - x.sum()"}, {{7001}}});
  all.push_back({"flipped", {"x[::-1] * y[::2]"}, {{3001}, {6001}}});
  int turn = 0;
  for (const Workload& workload : all) {
    Rig rig(turn % 4, kBudget, kRoomy);
    const auto job = job_by(choice, rig, workload, 1 + (turn++ % 3));
    job->run(rig.pipeline);
    EXPECT_EQ(job->outputs(), untiled(workload)) << workload;
    const JobUsage& usage = job->account.usage;
    EXPECT_EQ(std::reduce(usage.paths.begin(), usage.paths.end()),
              usage.stages[kRead].bytes + usage.stages[kWrite].bytes)
        << workload;
  }
}

class ByPath : public testing::TestWithParam<Way> {
 protected:
  static std::unique_ptr<MemoryJob> job_on(Rig& rig, const Workload& workload) {
    return job_by(GetParam().choice, rig, workload);
  }
};

TEST_P(ByPath, EveryWorkloadMatchesOneTile) {
  expect_every_workload_to_match_one_tile(GetParam().choice);
}

TEST_P(ByPath, MovesAllOfPlainInputsWhicheverStreamLags) {
  const auto expected = untiled(sum_of_two());
  for (int slow_stream = 0; slow_stream < 4; ++slow_stream) {
    Rig rig(slow_stream, kBudget, kRoomy);
    const auto job = job_on(rig, sum_of_two());
    job->run(rig.pipeline);
    EXPECT_EQ(job->outputs(), expected);
    const JobUsage& usage = job->account.usage;
    EXPECT_EQ(usage.paths[GetParam().path], (GetParam().path == kMapped ? 3 : 2) * kArrayBytes);
    EXPECT_EQ(usage.stages[kH2D].bytes, GetParam().path == kRegistered ? 2 * kArrayBytes : 0);
    EXPECT_EQ(usage.path_refusal, "");
  }
}

TEST_P(ByPath, StagesWhatTheSystemRefuses) {
  const auto expected = untiled(sum_of_two());
  for (const Index calls : {0, GetParam().path == kMapped ? 0 : 5}) {
    Rig rig({}, kBudget, kRoomy);
    rig.link.calls_until_refusal = calls;
    const auto job = job_on(rig, sum_of_two());
    job->run(rig.pipeline);
    EXPECT_EQ(job->outputs(), expected);
    EXPECT_EQ(job->account.usage.paths[GetParam().path] > 0, calls > 0);
    EXPECT_THAT(job->account.usage.path_refusal, testing::HasSubstr("not today"));
  }
}

TEST_P(ByPath, AFailedWriteLeavesNothingPinned) {
  Rig rig({}, kBudget, kRoomy);
  const auto job = job_on(rig, sum_of_two());
  job->before_access = [](bool reads) {
    if (!reads) throw Error(ErrorKind::output, "a full disk");
  };
  EXPECT_EQ(failure_of(*job, rig.pipeline), ErrorKind::output);
  EXPECT_EQ(rig.link.pinned_bytes, 0);
}

TEST_P(ByPath, JobsThatTakeTurnsAtTheMemoryGoOn) {
  Rig rig({}, 24 * kKiB, kRoomy, 2, {.least = 0, .fair = 0});
  const std::array jobs{job_on(rig, sum_of_two()), job_on(rig, sum_of_two())};
  {
    const std::jthread other([&] { jobs[0]->run(rig.pipeline); });
    jobs[1]->run(rig.pipeline);
  }
  for (const auto& job : jobs) EXPECT_EQ(job->outputs(), untiled(sum_of_two()));
}

INSTANTIATE_TEST_SUITE_P(Pipeline, ByPath,
                         testing::Values(Way{TransferChoice::registered, kRegistered},
                                         Way{TransferChoice::mapped, kMapped},
                                         Way{TransferChoice::cufile, kCuFileDirect}),
                         testing::PrintToStringParamName());

TEST(Mixed, EveryWorkloadMatchesOneTile) {
  expect_every_workload_to_match_one_tile(TransferChoice::mixed);
}

TEST(Mixed, OneThreadPinsWhileTheOthersCopy) {
  Rig rig({}, kBudget, kRoomy);
  const auto job = job_by(TransferChoice::mixed, rig, sum_of_two());
  std::atomic<int> pinning = 0;
  std::atomic<int> copies_meanwhile = 0;
  rig.link.while_pinning = [&] {
    EXPECT_EQ(++pinning, 1);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    --pinning;
  };
  job->before_access = [&](bool reads) { copies_meanwhile += reads ? pinning.load() : 0; };
  job->run(rig.pipeline);
  EXPECT_EQ(job->outputs(), untiled(sum_of_two()));
  EXPECT_GT(job->account.usage.paths[kRegistered], 0);
  EXPECT_GT(copies_meanwhile, 0);
}

TEST(Mixed, StagesWhatTheSystemRefuses) {
  Rig rig({}, kBudget, kRoomy);
  rig.link.calls_until_refusal = 1;
  const auto job = job_by(TransferChoice::mixed, rig, sum_of_two());
  job->run(rig.pipeline);
  EXPECT_EQ(job->outputs(), untiled(sum_of_two()));
  EXPECT_THAT(job->account.usage.path_refusal, testing::HasSubstr("'mixed' gave way"));
}

TEST(Pipeline, AJobKeepsToItsOwnNumberOfThreads) {
  Rig rig;
  const auto job = rig.job(workloads()[0]);
  job->transport.threads = 1;
  std::atomic<int> reading = 0;
  job->before_access = [&](bool reads) {
    if (!reads) return;
    EXPECT_EQ(++reading, 1);
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    --reading;
  };
  job->run(rig.pipeline);
  EXPECT_EQ(job->outputs(), untiled(workloads()[0]));
}

}  // namespace
}  // namespace headrace
