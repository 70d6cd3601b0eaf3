#pragma once

#include <gtest/gtest.h>

#include "core/base/error.hpp"
#include "tests/core/pipeline/checked_link.hpp"
#include "tests/core/pipeline/memory_job.hpp"

namespace headrace {

inline constexpr Index kBudget = 512 * kKiB;
inline constexpr Index kChunk = 512;
// Buffers smaller than a tile, so that each crosses in several pieces.
inline constexpr Staging kStaging{
    .threads = 3, .buffers = 9, .buffer_bytes = 192, .coding_bytes = 6 * kKiB};

/// A pipeline on a checked device, which must end with no race seen and no memory held.
struct Rig {
  explicit Rig(std::optional<int> slow_stream = {}, Index budget = kBudget,
               const Staging& staging = kStaging, int streams = 2, Stays stays = {})
      : device(checked_device(checker, slow_stream)),
        pipeline(*device, budget, staging, streams, stays, checked_link(checker, link)) {}
  Rig(const Rig&) = delete;
  Rig& operator=(const Rig&) = delete;
  ~Rig() {
    EXPECT_EQ(checker.races(), 0);
    EXPECT_EQ(link.pinned_bytes, 0);
    EXPECT_EQ(pipeline.usage().device_bytes, 0);
    EXPECT_EQ(pipeline.usage().host_bytes, 0);
  }

  std::unique_ptr<MemoryJob> job(const Workload& workload, Index chunk = kChunk,
                                 Index buffers = 3) {
    Limits limits = workload.limits(kBudget, chunk);
    limits.buffers = buffers;
    return std::make_unique<MemoryJob>(workload, limits, *device, checker);
  }

  Checker checker;
  LinkState link;
  std::unique_ptr<Device> device;
  Pipeline pipeline;
};

inline std::vector<std::vector<std::byte>> untiled(Workload workload) {
  workload.chunks = {};
  workload.budget.reset();
  Rig rig;
  const auto job = rig.job(workload, kGiB);
  job->run(rig.pipeline);
  return job->outputs();
}

inline std::optional<ErrorKind> failure_of(MemoryJob& job, Pipeline& pipeline) {
  try {
    job.run(pipeline);
  } catch (const Error& error) {
    return error.kind;
  }
  return std::nullopt;
}

}  // namespace headrace
