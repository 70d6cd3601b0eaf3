#include "core/engine/checked_job.hpp"

#include "core/format/formats.hpp"

namespace headrace {
namespace {

std::vector<Input> open_inputs(const Job& job, const Files& files, Claims& claims) {
  std::vector<Input> inputs;
  for (const JobInput& input : job.inputs) {
    attributed_to({"inputs", input.name}, [&] { inputs.push_back(open_input(files, input.file)); });
    claims.reads(inputs.back());
  }
  return inputs;
}

void check_reportable(const JobOutput& output, const Node* node) {
  if (volume(node->shape) <= kMaxReportedElements) return;
  throw Error(ErrorKind::invalid,
              "'{}' has the shape {}, past the limit of {} elements for a value in the report; "
              "write it to a file",
              output.name, to_string(node->shape), kMaxReportedElements);
}

std::shared_ptr<TypedJob> type_job(const Job& job, const std::vector<Input>& inputs,
                                   const Language& language) {
  auto typed = std::make_shared<TypedJob>(job, inputs, language);
  for (std::size_t number = 0; number < job.outputs.size(); ++number) {
    const JobOutput& output = job.outputs[number];
    if (output.file) continue;
    attributed_to({"outputs", output.name},
                  [&] { check_reportable(output, typed->results[number]); });
  }
  return typed;
}

}  // namespace

CheckedJob::CheckedJob(Job given, const Files& files, const Language& language,
                       const Limits& limits)
    : job(std::move(given)),
      claims(files),
      inputs(open_inputs(job, files, claims)),
      typed(type_job(job, inputs, language)),
      destinations(job, inputs, *typed, files, claims),
      planned(best_plan(job, inputs, language, typed, destinations.layouts(), limits)),
      summary(planned.summary(job)) {}

}  // namespace headrace
