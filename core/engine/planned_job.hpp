#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "core/engine/summary.hpp"
#include "core/engine/typed_job.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// A job's graph with its passes.
struct PlannedJob {
  /// `files` has the layouts of the outputs that go to files. Those in chunks that are `spooled`
  /// are written from flat temporaries. Tiles may cut the shards of the outputs `in_parts`.
  PlannedJob(std::shared_ptr<TypedJob> typed_job, const std::map<std::size_t, Layout>& files,
             const Limits& limits, const std::set<std::size_t>& spooled,
             const std::set<std::size_t>& in_parts);

  [[nodiscard]] PlanSummary summary(const Job& job) const;

  std::shared_ptr<TypedJob> typed;
  std::vector<Caution> cautions;  // their flags are outputs of the plan, after the results
  Plan plan;
  std::optional<Index> fewer_buffers;  // than were asked for
};

/// Plans the job as it stands. Where tiles cannot follow the chunks of its files, it tries copying
/// those through flat temporaries, and keeps the quickest plan. Shards that no tile can hold are
/// written in parts, and chunks that would not fit otherwise get fewer buffers.
PlannedJob best_plan(const Job& job, const std::vector<Input>& inputs, const Language& language,
                     const std::shared_ptr<TypedJob>& typed,
                     const std::map<std::size_t, Layout>& files, const Limits& limits);

}  // namespace headrace
