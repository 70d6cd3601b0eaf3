#include "core/engine/checked_job.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/expr/evaluate.hpp"
#include "core/format/output.hpp"
#include "core/plan/planner.hpp"

namespace headrace {
namespace {

const Node* find_output(Evaluation& evaluation, const std::string& name) {
  const std::vector<NamedNode>& arrays = evaluation.arrays;
  const auto found = std::ranges::find(arrays, name, &NamedNode::name);
  if (const auto remark = evaluation.remarks.find(name); remark != evaluation.remarks.end()) {
    const std::string text = fmt::format("the output '{}' {}", name, remark->second);
    if (found == arrays.end()) throw Error(ErrorKind::invalid, "{}", text);
    evaluation.warnings.push_back(text);
  }
  if (found != arrays.end()) return found->node;
  Error error(ErrorKind::invalid, "the output '{}' is neither an input nor a computed array", name);
  error.misspelling = {name, {}};
  for (const NamedNode& array : arrays) error.misspelling->known.push_back(array.name);
  throw Error(std::move(error));
}

void check_reportable(const JobOutput& output, const Node* node) {
  if (volume(node->shape) <= kMaxReportedElements) return;
  throw Error(ErrorKind::invalid,
              "'{}' has the shape {}, past the limit of {} elements for a value in the report; "
              "write it to a file",
              output.name, to_string(node->shape), kMaxReportedElements);
}

const Node* in_file_order(Graph& graph, const Node* node, const OutputSpec& spec) {
  return graph.transpose(node,
                         order_of(blueprint_for(spec, node->dtype, node->shape).layout.strides));
}

void add_sweep(PassSummary& summary, const Sweep& sweep,
               const std::vector<CheckedJob::Result>& results) {
  summary.tiles += sweep.steps();
  summary.read_bytes += static_cast<Index>(sweep.estimate.read_bytes);
  summary.written_bytes += static_cast<Index>(sweep.estimate.written_bytes);
  summary.device_bytes = std::max(summary.device_bytes, sweep.estimate.device_bytes);
  for (const Task& task : sweep.tasks) {
    for (const Stored& destination : sweep.tiles[task.result].destinations) {
      if (destination.kind != Stored::Kind::output) {
        summary.results.push_back(task.op ? task.op->signature().name + "()" : "reshape()");
      } else if (destination.number < results.size()) {
        summary.results.push_back(results[destination.number].output.name);
      }
    }
  }
}

PassSummary summarize(const Pass& pass, const std::vector<CheckedJob::Result>& results) {
  PassSummary summary{.grid = pass.sweep.tiling.grid,
                      .tile = pass.sweep.tiling.tile,
                      .segments = pass.sweep.segments};
  add_sweep(summary, pass.sweep, results);
  for (const Sweep& sweep : pass.closing) add_sweep(summary, sweep, results);
  return summary;
}

}  // namespace

CheckedJob::CheckedJob(const Job& job, const Files& files, const Catalog& catalog,
                       const Limits& limits, Precision precision)
    : overwrite(job.options.overwrite) {
  std::vector<NamedNode> sources;
  for (const JobInput& input : job.inputs) {
    attributed_to({"inputs", input.name}, [&] {
      inputs.push_back(open_input(files, input.file));
      sources.push_back({input.name, graph.source(sources.size(), inputs.back().array->layout())});
    });
  }
  Evaluation evaluation = evaluate(graph, catalog, sources, job.compute, precision,
                                   limits.usable_bytes() / limits.buffers);

  std::vector<const Node*> roots;
  for (const JobOutput& output : job.outputs) {
    attributed_to({"outputs", output.name}, [&] {
      const Node* node = find_output(evaluation, output.name);
      if (output.file) {
        claim(files, output.file->path, fmt::format("the output '{}'", output.name));
        check_output(files, *output.file, node->dtype, node->shape, overwrite);
        claim_room(files.locate_output(output.file->path).folder,
                   volume(node->shape) * size_of(node->dtype), output.file->path);
      } else {
        check_reportable(output, node);
      }
      roots.push_back(output.file ? in_file_order(graph, node, *output.file) : node);
      results.push_back({output, node});
    });
  }
  cautions = graph.cautions_for(roots);
  for (const Caution& caution : cautions) {
    roots.push_back(caution.flags);
    summary.scratch_bytes += volume(caution.flags->shape);
  }
  plan = make_plan(roots, limits);

  summary.warnings = std::move(evaluation.warnings);
  for (const auto& [name, node] : evaluation.arrays) {
    summary.arrays.push_back({name, node->dtype, node->shape});
  }
  for (const Pass& pass : plan.passes) {
    const PassSummary& added = summary.passes.emplace_back(summarize(pass, results));
    summary.peak_device_bytes = std::max(summary.peak_device_bytes, added.device_bytes);
  }
  summary.scratch_bytes += plan.peak_temporary_bytes;
}

void CheckedJob::claim_room(const Folder& folder, Index bytes, const std::filesystem::path& shown) {
  folder.check_room(room[folder.file_system()] += bytes, shown);
}

void CheckedJob::claim(const Files& files, const std::string& path, const std::string& writer) {
  for (const Input& input : inputs) {
    if (same_file(files, {.path = path}, *input.file)) {
      throw Error(ErrorKind::output, "cannot write {}: the job reads it", path);
    }
  }
  const Location target = files.locate_output(path);
  const auto [earlier, is_new] = writers.try_emplace(target.folder.path() / target.name, writer);
  if (!is_new) {
    throw Error(ErrorKind::invalid, "{} and {} would both be written to {}", earlier->second,
                writer, path);
  }
}

}  // namespace headrace
