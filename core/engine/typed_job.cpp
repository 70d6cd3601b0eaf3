#include "core/engine/typed_job.hpp"

#include <algorithm>

#include "core/engine/packing.hpp"
#include "core/graph/streams.hpp"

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

}  // namespace

TypedJob::TypedJob(const Job& job, const std::vector<Input>& inputs, const Language& language,
                   bool spools) {
  const Context context{graph, *language.catalog, language.precision, language.room};
  std::vector<NamedNode> sources;
  std::vector<std::string> warnings;
  for (std::size_t number = 0; number < job.inputs.size(); ++number) {
    const JobInput& given = job.inputs[number];
    const Input& input = inputs[number];
    const Node* stored =
        graph.source(number + (given.is_stream ? kFirstStream : 0), input.array->layout());
    if (spools && volume(input.array->layout().chunks) > 1) stored = graph.spooled(stored);
    attributed_to({"inputs", given.name}, [&] {
      sources.push_back(
          {given.name, unpacked(context, stored, given, input.description.metadata, warnings)});
    });
  }
  evaluation =
      evaluate(graph, *language.catalog, sources, job.compute, language.precision, language.room);
  evaluation.warnings.insert(evaluation.warnings.begin(), warnings.begin(), warnings.end());
  for (const JobOutput& output : job.outputs) {
    attributed_to({"outputs", output.name},
                  [&] { results.push_back(find_output(evaluation, output.name)); });
    if (output.made)
      results.back() = graph.source(*output.made, inputs[*output.made].array->layout());
  }
}

}  // namespace headrace
