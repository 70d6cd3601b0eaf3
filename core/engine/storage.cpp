#include "core/engine/storage.hpp"

#include "core/engine/cautions.hpp"
#include "core/plan/planner.hpp"

namespace headrace {

Storage::Storage(const CheckedJob& job, const Files& files, Scratch scratch,
                 const std::string& work_id)
    : job_(&job), scratch_(std::move(scratch)) {
  for (std::size_t number = 0; number < job.results.size(); ++number) {
    const auto& [output, node] = job.results[number];
    if (!output.file) continue;
    outputs_.try_emplace(number, files, *output.file, node->dtype, node->shape, job.overwrite,
                         work_id);
  }
}

std::shared_ptr<Array> Storage::array(const Stored& stored) {
  std::shared_ptr<Array>& array = arrays_[{stored.kind, stored.number}];
  if (!array) array = open(stored);
  return array->layout() == stored.layout ? array : array->relaid(stored.layout);
}

std::shared_ptr<Array> Storage::open(const Stored& stored) {
  const auto& [kind, number, layout] = stored;
  if (kind == Stored::Kind::input) return job_->inputs[number].array;
  if (kind == Stored::Kind::output) {
    const auto file = outputs_.find(number);
    if (file != outputs_.end()) return file->second.array();
    return scratch_.temporary(kTemporaryNumbers + number, layout);
  }
  std::shared_ptr<Array> array = scratch_.temporary(number, layout);
  if (kind == Stored::Kind::literal) {
    const auto* literal = job_->graph.node(number).as<Literal>();
    array->write(whole_box(layout.shape), literal->bytes.data(), layout.strides);
  }
  return array;
}

Conclusion Storage::seal() {
  // A result made from two versions of a file would be wrong, with nothing to show it.
  for (const Input& input : job_->inputs) input.file->check_unchanged();
  for (const auto& [number, output] : outputs_) output.sync();
  for (const auto& [number, output] : outputs_) output.check_name();

  Conclusion conclusion;
  for (std::size_t number = 0; number < job_->results.size(); ++number) {
    const auto& [output, node] = job_->results[number];
    if (output.file) continue;
    const Layout layout = Layout::c_order(node->dtype, node->shape);
    std::vector<std::byte> bytes(layout.bytes());
    array({Stored::Kind::output, number, layout})
        ->read(whole_box(layout.shape), bytes.data(), layout.strides);
    conclusion.values.push_back({output.name, node->dtype, node->shape, std::move(bytes)});
  }
  std::size_t number = job_->results.size();
  for (const Caution& caution : job_->cautions) {
    const Layout flat = Layout::c_order(DType::boolean, {volume(caution.flags->shape)});
    const auto warning = warning_of(caution, *array({Stored::Kind::output, number++, flat}));
    if (warning) conclusion.warnings.push_back(*warning);
  }
  return conclusion;
}

void Storage::publish() {
  for (const auto& [number, output] : outputs_) output.publish();
  scratch_.discard();
}

}  // namespace headrace
