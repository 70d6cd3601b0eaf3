#include "core/engine/checked_job.hpp"

#include <algorithm>
#include <iterator>

namespace headrace {
namespace {

Claims claims_of(const std::vector<Input>& inputs, const Files& files) {
  Claims claims(files);
  for (const Input& input : inputs) claims.reads(input);
  return claims;
}

std::shared_ptr<TypedJob> type_job(const Job& job, const std::vector<Input>& inputs,
                                   const Language& language) {
  auto typed = std::make_shared<TypedJob>(job, inputs, language);
  for (std::size_t number = 0; number < job.outputs.size(); ++number) {
    check_reportable(job.outputs[number], typed->results[number]->shape);
  }
  return typed;
}

Limits limits_for(const Destinations& destinations, Limits limits) {
  limits.in_order = !destinations.pipes().empty();
  return limits;
}

}  // namespace

void check_reportable(const JobOutput& output, const Shape& shape) {
  if (output.file || volume(shape) <= kMaxReportedElements) return;
  attributed_to({"outputs", output.name}, [&] {
    throw Error(ErrorKind::invalid,
                "'{}' has the shape {}, past the limit of {} elements for a value in the report; "
                "write it to a file",
                output.name, to_string(shape), kMaxReportedElements);
  });
}

CheckedJob::CheckedJob(Job given, std::vector<Input> opened, const Conditions& conditions)
    : job(std::move(given)),
      inputs(std::move(opened)),
      claims(claims_of(inputs, *conditions.files)),
      typed(type_job(job, inputs, conditions.language)),
      destinations(job, inputs, *typed, conditions, claims),
      planned(best_plan(job, inputs, conditions.language, typed, destinations.layouts(),
                        limits_for(destinations, conditions.limits))),
      flow_bytes(conditions.flow_bytes / std::max<Index>(std::ssize(destinations.pipes()), 1)),
      orders(orders_in(planned.plan, destinations, flow_bytes)),
      summary(planned.summary(job)) {
  summary.output_warnings = destinations.warnings();
  std::ranges::copy(summary.output_warnings, std::back_inserter(summary.warnings));
  summary.targets = destinations.targets();
  summary.uses_pipes = !destinations.pipes().empty();
  const auto may_be_shared = [this](const Stored* stored) {
    return stored->kind != Stored::Kind::output ||
           !destinations.layouts().contains(stored->number) ||
           destinations.takes_many_writers(stored->number);
  };
  for (std::size_t number = 0; number < summary.passes.size(); ++number) {
    const Sweep& sweep = planned.plan.passes[number].sweep;
    summary.passes[number].operations =
        sweep.estimate.computing_seconds * conditions.limits.operations_per_second;
    summary.passes[number].divisible = sweep.segments > 1 && !summary.uses_pipes &&
                                       std::ranges::all_of(sweep.storage(), may_be_shared);
  }
  for (const auto& [number, output] : destinations.pipes()) {
    if (!orders.contains(number)) summary.scratch_bytes += output.dense.layout().bytes();
  }
}

}  // namespace headrace
