#include <gtest/gtest.h>

#include <array>
#include <future>
#include <thread>

#include "tests/core/pipeline/rig.hpp"

namespace headrace {
namespace {

constexpr Staging kShared{
    .threads = 3, .buffers = 9, .buffer_bytes = 192, .coding_bytes = 16 * kKiB, .shared = true};
constexpr std::chrono::seconds kPatience{120};

Workload large() { return {"large", {"x * 2"}, {{401, 47}}}; }
Workload small() { return {"small", {"x + 1"}, {{7, 47}}}; }

/// Holds the threads that come to it, until it is opened.
class Gate {
 public:
  void pass() {
    ++held_;
    held_.notify_all();
    is_open_.wait(false);
  }
  void wait_for(int count) const {
    for (int held = held_; held < count; held = held_) held_.wait(held);
  }
  void open() {
    is_open_ = true;
    is_open_.notify_all();
  }

 private:
  std::atomic<int> held_ = 0;
  std::atomic<bool> is_open_ = false;
};

std::future<void> start(MemoryJob& job, Rig& rig) {
  return std::async(std::launch::async, [&] { job.run(rig.pipeline); });
}

/// Runs a small job to its end while the gate holds that many threads of a large one.
void expect_small_to_pass(Rig& rig, MemoryJob& stuck, Gate& gate, int threads) {
  const auto urgent = rig.job(small(), kGiB);
  urgent->account.priority = Priority::high;
  auto stuck_end = start(stuck, rig);
  gate.wait_for(threads);
  auto urgent_end = start(*urgent, rig);
  EXPECT_EQ(urgent_end.wait_for(kPatience), std::future_status::ready);
  EXPECT_GT(rig.pipeline.usage().stalled_seconds, 0);
  gate.open();
  urgent_end.get();
  stuck_end.get();
  EXPECT_EQ(rig.pipeline.usage().stalled_seconds, 0);
  EXPECT_EQ(urgent->outputs(), untiled(small()));
  EXPECT_EQ(stuck.outputs(), untiled(large()));
}

TEST(Sharing, ASmallJobPassesOneThatHasAllTheReadersOrWriters) {
  for (const bool stuck_reading : {true, false}) {
    Gate gate;
    Rig rig({}, kBudget, kShared);
    const auto stuck = rig.job(large());
    stuck->before_access = [&](bool reads) {
      if (reads == stuck_reading) gate.pass();
    };
    expect_small_to_pass(rig, *stuck, gate, kShared.threads);
  }
}

TEST(Sharing, ASmallJobPassesWhatALargeOneHasQueuedOnAnyStream) {
  for (const std::size_t stream : {0, 1, 2}) {
    Gate gate;
    Rig rig({}, kBudget, kShared, 1);
    rig.checker.before_seeing = [&](std::size_t actor) {
      if (actor == stream) gate.pass();
    };
    expect_small_to_pass(rig, *rig.job(large()), gate, 1);
  }
}

TEST(Sharing, ACancelWaitsOnlyForWhatHasBegun) {
  Gate gate;
  Rig rig({}, kBudget, kShared);
  const auto job = rig.job(large());
  std::atomic<int> accesses = 0;
  job->before_access = [&](bool /*reads*/) {
    ++accesses;
    gate.pass();
  };
  auto end = start(*job, rig);
  gate.wait_for(kShared.threads);
  rig.pipeline.cancel(job->account);
  gate.open();
  EXPECT_THROW(end.get(), Error);
  EXPECT_EQ(accesses, kShared.threads);
}

/// Two equal jobs, on a device that holds one of them, give way to each other at every step.
void expect_turns_to_lose_nothing(const Workload& workload) {
  Rig lone_rig;
  const auto lone = lone_rig.job(workload);
  std::atomic<Index> lone_writes = 0;
  lone->before_access = [&](bool reads) { lone_writes += reads ? 0 : 1; };
  lone->run(lone_rig.pipeline);

  Rig rig({}, lone->account.usage.peak_device_bytes, kStaging, 2, {0, 0});
  const std::array jobs{rig.job(workload), rig.job(workload)};
  std::atomic<const MemoryJob*> last = nullptr;
  std::atomic<int> turns = 0;
  std::atomic<Index> writes = 0;
  for (const auto& job : jobs) {
    job->account.priority = Priority::high;
    job->before_access = [&, self = job.get()](bool reads) {
      writes += reads ? 0 : 1;
      if (last.exchange(self) != self) ++turns;
      if (turns < 2) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    };
  }
  auto end = start(*jobs[0], rig);
  jobs[1]->run(rig.pipeline);
  end.get();
  EXPECT_GT(turns, 4);
  EXPECT_EQ(writes, 2 * lone_writes);
  for (const auto& job : jobs) {
    EXPECT_EQ(job->account.usage.tiles, lone->account.usage.tiles);
    EXPECT_EQ(job->written.at(&job->plan().passes[0].sweep),
              lone->written.at(&lone->plan().passes[0].sweep));
    EXPECT_EQ(job->outputs(), lone->outputs());
  }
}

TEST(Sharing, JobsThatTakeTurnsAtTheMemoryLoseNothing) {
  std::vector<Workload> all = workloads();
  all.push_back(kept_product());
  all.push_back({"unmoved", {"x * (y * 2)", "y * 2"}, {{8, 470}, {470}}});
  all.push_back({"interleaved", {"x.sum(axis=0)", "x.sum(axis=1)", "x.sum()"}, {{12, 470}}});
  for (const Workload& workload : all) {
    SCOPED_TRACE(workload.name);
    expect_turns_to_lose_nothing(workload);
  }
}

TEST(Sharing, JobsOfAllPrioritiesChangeStreamsAndMemoryWithoutARace) {
  // The raised stream lags, and then one of the pool's.
  for (const auto& [budget, slow_stream] : {std::pair{kBudget, 5}, std::pair{20 * kKiB, 3}}) {
    Rig rig(slow_stream, budget, kShared);
    std::vector<std::unique_ptr<MemoryJob>> jobs;
    for (const Workload& workload : workloads()) {
      const auto priority = static_cast<Priority>((jobs.size() + slow_stream) % 3);
      jobs.emplace_back(rig.job(workload, kChunk * 3 / 4))->account.priority = priority;
    }
    std::vector<std::future<void>> ends;
    ends.reserve(jobs.size());
    for (const auto& job : jobs) ends.push_back(start(*job, rig));
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      ends[i].get();
      EXPECT_EQ(jobs[i]->outputs(), untiled(workloads()[i])) << workloads()[i];
    }
  }
}

}  // namespace
}  // namespace headrace
