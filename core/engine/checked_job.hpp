#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/engine/job.hpp"
#include "core/engine/summary.hpp"
#include "core/expr/catalog.hpp"
#include "core/format/formats.hpp"
#include "core/graph/graph.hpp"
#include "core/plan/plan.hpp"

namespace headrace {

/// The most elements of an output that goes in the report.
inline constexpr Index kMaxReportedElements = 4096;

/// A job with its inputs open, its expressions typed and its passes planned. Making one finds every
/// fault that can be found before the work, and creates nothing.
struct CheckedJob {
  struct Result {
    JobOutput output;
    const Node* node = nullptr;
  };

  CheckedJob(const Job& job, const Files& files, const Catalog& catalog, const Limits& limits,
             Precision precision);

  /// Refuses a path whose writing would destroy something: an input, or another of the job's files.
  void claim(const Files& files, const std::string& path, const std::string& writer);
  /// Refuses bytes for which there is no room beside those that the job already needs.
  void claim_room(const Folder& folder, Index bytes, const std::filesystem::path& shown);

  bool overwrite;
  std::map<dev_t, Index> room;
  std::map<std::filesystem::path, std::string> writers;
  Graph graph;
  std::vector<Input> inputs;
  std::vector<Result> results;
  std::vector<Caution> cautions;  // their flags are outputs of the plan, after the results
  Plan plan;
  PlanSummary summary;
};

}  // namespace headrace
