#include "core/engine/storage.hpp"

#include <algorithm>
#include <iterator>

#include "core/engine/cautions.hpp"
#include "core/graph/streams.hpp"
#include "core/plan/planner.hpp"

namespace headrace {

std::shared_ptr<Array> Storage::array(const Stored& stored) {
  std::shared_ptr<Array>& array = arrays_[{stored.kind, stored.number}];
  if (!array) array = open(stored);
  Layout own = array->layout();
  own.shards = stored.layout.shards;  // a plan may write them in parts
  return own == stored.layout ? array : array->relaid(stored.layout);
}

std::shared_ptr<Array> Storage::open(const Stored& stored) {
  const auto& [kind, number, layout] = stored;
  if (kind == Stored::Kind::input) return job_->inputs[number % kFirstStream].array;
  if (kind == Stored::Kind::output) {
    if (const auto file = files_.find(number); file != files_.end()) return file->second;
    return scratch_.temporary(kTemporaryNumbers + number, layout);
  }
  std::shared_ptr<Array> array = scratch_.temporary(number, layout);
  if (kind == Stored::Kind::literal) {
    const auto* literal = job_->planned.typed->graph.node(number).as<Literal>();
    array->write(whole_box(layout.shape), literal->bytes.data(), layout.strides, {});
  }
  return array;
}

Conclusion Storage::seal() {
  Conclusion conclusion;
  // A result made from two versions of a file would be wrong, with nothing to show it.
  for (const Input& input : job_->inputs) {
    std::ranges::move(input.conclude(), std::back_inserter(conclusion.warnings));
  }
  job_->destinations.seal();

  const std::vector<JobOutput>& outputs = job_->job.outputs;
  for (std::size_t number = 0; number < outputs.size(); ++number) {
    const JobOutput& output = outputs[number];
    const Node* node = job_->typed->results[number];
    if (output.file) continue;
    const Layout layout = Layout::c_order(node->dtype, node->shape);
    std::vector<std::byte> bytes(layout.bytes());
    array({Stored::Kind::output, number, layout})
        ->read(whole_box(layout.shape), bytes.data(), layout.strides, {});
    conclusion.values.push_back({output.name, node->dtype, node->shape, std::move(bytes)});
  }
  std::size_t number = outputs.size();
  for (const Caution& caution : job_->planned.cautions) {
    const Layout flat = Layout::c_order(DType::boolean, {volume(caution.flags->shape)});
    const auto warning = warning_of(caution, *array({Stored::Kind::output, number++, flat}));
    if (warning) conclusion.warnings.push_back(*warning);
  }
  return conclusion;
}

void Storage::publish() {
  job_->destinations.publish();
  scratch_.discard();
}

}  // namespace headrace
