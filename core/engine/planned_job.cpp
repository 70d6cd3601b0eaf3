#include "core/engine/planned_job.hpp"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "core/plan/planner.hpp"

namespace headrace {
namespace {

void add_sweep(PassSummary& summary, const Sweep& sweep, const std::vector<JobOutput>& outputs) {
  summary.tiles += sweep.steps();
  summary.read_bytes += static_cast<Index>(sweep.estimate.read_bytes);
  summary.written_bytes += static_cast<Index>(sweep.estimate.written_bytes);
  summary.device_bytes = std::max(summary.device_bytes, sweep.estimate.device_bytes);
  for (const Task& task : sweep.tasks) {
    for (const Stored& destination : sweep.tiles[task.result].destinations) {
      if (destination.kind != Stored::Kind::output) {
        summary.results.push_back(task.op ? task.op->signature().name + "()" : "a temporary");
      } else if (destination.number < outputs.size()) {
        summary.results.push_back(outputs[destination.number].name);
      }
    }
  }
}

PassSummary summarize(const Pass& pass, const std::vector<JobOutput>& outputs) {
  PassSummary summary{.grid = pass.sweep.tiling.grid,
                      .tile = pass.sweep.tiling.tile,
                      .segments = pass.sweep.segments};
  add_sweep(summary, pass.sweep, outputs);
  for (const Sweep& sweep : pass.closing) add_sweep(summary, sweep, outputs);
  return summary;
}

double total(const Plan& plan, double Estimate::* figure) {
  double sum = 0;
  for (const Sweep* sweep : plan.sweeps()) sum += sweep->estimate.*figure;
  return sum;
}

/// A shard that a job asks for can be filled a chunk at a time. Those that a series has are there
/// to bound its open files.
std::set<std::size_t> sharded_outputs(const Job& job) {
  std::set<std::size_t> numbers;
  for (std::size_t number = 0; number < job.outputs.size(); ++number) {
    const std::optional<OutputSpec>& file = job.outputs[number].file;
    if (file && file->shards) numbers.insert(number);
  }
  return numbers;
}

std::set<std::size_t> chunked_outputs(const std::map<std::size_t, Layout>& files) {
  std::set<std::size_t> numbers;
  for (const auto& [number, layout] : files) {
    if (!layout.is_flat()) numbers.insert(number);
  }
  return numbers;
}

/// Outputs in chunks that keep a long pass from dividing the fold that makes them.
std::set<std::size_t> obstacles_to_segments(const Plan& plan) {
  std::set<std::size_t> numbers;
  for (const Pass& pass : plan.passes) {
    for (const Task& task : pass.sweep.tasks) {
      if (!is_coarse(pass.sweep) || task.state.slots == 0) continue;
      for (const Stored& stored : pass.sweep.tiles[task.result].destinations) {
        if (!stored.layout.is_flat()) numbers.insert(stored.number);
      }
    }
  }
  return numbers;
}

/// Spools those outputs, if that gives more segments for little time.
PlannedJob better_divided(PlannedJob planned, const std::map<std::size_t, Layout>& files,
                          const Limits& limits) {
  constexpr double kTolerableShare = 1.1;
  constexpr double kTolerableSeconds = 0.1;
  const std::set<std::size_t> obstacles = obstacles_to_segments(planned.plan);
  if (obstacles.empty()) return planned;
  const auto coarse_passes = [](const Plan& plan) {
    return std::ranges::count_if(plan.passes, is_coarse, &Pass::sweep);
  };
  try {
    PlannedJob trial(planned.typed, files, limits, obstacles, {});
    const double bearable =
        (kTolerableShare * total(planned.plan, &Estimate::seconds)) + kTolerableSeconds;
    const bool is_better = coarse_passes(trial.plan) < coarse_passes(planned.plan) &&
                           total(trial.plan, &Estimate::seconds) <= bearable;
    return std::move(is_better ? trial : planned);
  } catch (const Error&) {
    return planned;
  }
}

PlannedJob quickest_plan(const Job& job, const std::vector<Input>& inputs, const Language& language,
                         const std::shared_ptr<TypedJob>& typed,
                         const std::map<std::size_t, Layout>& files, const Limits& limits) {
  constexpr double kTolerableSurplus = 3;
  const bool reads_chunks = std::ranges::any_of(
      inputs, [](const Input& input) { return volume(input.array->layout().chunks) > 1; });

  const std::set<std::size_t> sharded = sharded_outputs(job);
  const std::set<std::size_t> chunked = chunked_outputs(files);

  std::optional<PlannedJob> best;
  std::exception_ptr refusal;
  const auto consider = [&](bool spools_inputs, const std::set<std::size_t>& spooled,
                            const std::set<std::size_t>& in_parts) {
    if (best && total(best->plan, &Estimate::surplus_bytes) <=
                    kTolerableSurplus * total(best->plan, &Estimate::read_bytes)) {
      return;
    }
    try {
      PlannedJob trial(
          spools_inputs ? std::make_shared<TypedJob>(job, inputs, language, true) : typed, files,
          limits, spooled, in_parts);
      if (!best || total(trial.plan, &Estimate::seconds) < total(best->plan, &Estimate::seconds)) {
        best = std::move(trial);
      }
    } catch (const Error&) {
      refusal = std::current_exception();  // the later a trial, the less memory it needs
    }
  };
  consider(false, {}, {});
  if (!sharded.empty()) consider(false, {}, sharded);
  if (!chunked.empty()) consider(false, chunked, {});
  if (!sharded.empty()) consider(false, chunked, sharded);
  if (reads_chunks && best) consider(true, {}, sharded);
  if (!best) std::rethrow_exception(refusal);
  return better_divided(std::move(*best), files, limits);
}

}  // namespace

PlannedJob::PlannedJob(std::shared_ptr<TypedJob> typed_job,
                       const std::map<std::size_t, Layout>& files, const Limits& limits,
                       const std::set<std::size_t>& spooled, const std::set<std::size_t>& in_parts)
    : typed(std::move(typed_job)) {
  Graph& graph = typed->graph;
  std::vector<const Node*> roots = typed->results;
  std::map<std::size_t, Layout> chunked;
  CutShards shards;
  for (const auto& [number, layout] : files) {
    if (layout.is_flat()) {
      roots[number] = graph.transpose(roots[number], order_of(layout.strides));
      continue;
    }
    chunked[number] = layout;
    if (in_parts.contains(number) && !layout.shards.empty())
      shards[number] = std::exchange(chunked[number].shards, {});
    if (spooled.contains(number)) roots[number] = graph.spooled(roots[number]);
  }
  cautions = graph.cautions_for(roots);
  for (const Caution& caution : cautions) roots.push_back(caution.flags);
  plan = make_plan(roots, limits, chunked, shards);
}

PlanSummary PlannedJob::summary(const Job& job) const {
  PlanSummary summary{.scratch_bytes = plan.peak_temporary_bytes,
                      .warnings = typed->evaluation.warnings};
  if (fewer_buffers) {
    summary.warnings.push_back(
        fmt::format("--device-memory is tight for tiles of whole output chunks, so the job runs as "
                    "with --buffers {}",
                    *fewer_buffers));
  }
  for (const Caution& caution : cautions) summary.scratch_bytes += volume(caution.flags->shape);
  for (const auto& [name, node] : typed->evaluation.arrays) {
    summary.arrays.push_back({name, node->dtype, node->shape});
  }
  for (const Pass& pass : plan.passes) {
    const PassSummary& added = summary.passes.emplace_back(summarize(pass, job.outputs));
    summary.peak_device_bytes = std::max(summary.peak_device_bytes, added.device_bytes);
  }
  return summary;
}

PlannedJob best_plan(const Job& job, const std::vector<Input>& inputs, const Language& language,
                     const std::shared_ptr<TypedJob>& typed,
                     const std::map<std::size_t, Layout>& files, const Limits& limits) {
  for (Limits fewer = limits;; --fewer.buffers) {
    try {
      PlannedJob planned = quickest_plan(job, inputs, language, typed, files, fewer);
      if (fewer.buffers < limits.buffers) planned.fewer_buffers = fewer.buffers;
      return planned;
    } catch (const Error& error) {
      if (error.kind != ErrorKind::budget || fewer.buffers == 1 || chunked_outputs(files).empty())
        throw;
    }
  }
}

}  // namespace headrace
