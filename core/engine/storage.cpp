#include "core/engine/storage.hpp"

#include <algorithm>
#include <iterator>
#include <span>

#include "core/engine/cautions.hpp"
#include "core/graph/streams.hpp"
#include "core/plan/planner.hpp"

namespace headrace {

namespace {

/// A value for the report, or an output that waits for its pipe, is a temporary too.
std::size_t temporary_number(const Stored& stored) {
  return stored.number + (stored.kind == Stored::Kind::output ? kTemporaryNumbers : 0);
}

}  // namespace

Storage::Storage(CheckedJob& job, Destinations::Arrays files, Runner& runner, Scratch* scratch)
    : job_(&job), files_(std::move(files)), runner_(&runner), scratch_(scratch) {
  for (const Sweep* sweep : job.planned.plan.sweeps()) {
    for (const Stored* stored : sweep->storage()) {
      const bool is_value = stored->kind == Stored::Kind::output &&
                            !job.destinations.layouts().contains(stored->number);
      if (is_value || stored->kind == Stored::Kind::temporary)
        temporaries_.try_emplace(temporary_number(*stored), stored->layout);
    }
  }
}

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
  }
  std::shared_ptr<Array> array = temporary(temporary_number(stored), layout);
  if (kind == Stored::Kind::literal) {
    const auto* literal = job_->planned.typed->graph.node(number).as<Literal>();
    array->write(whole_box(layout.shape), literal->bytes.data(), layout.strides, {});
  }
  return array;
}

std::shared_ptr<Array> Storage::temporary(std::size_t number, const Layout& seen) {
  const Layout& layout = temporaries_.contains(number) ? temporaries_.at(number) : seen;
  if (scratch_ != nullptr) return temporary_in(scratch_->file(number), layout);
  if (bytes_in_memory_ + layout.bytes() > kMostInMemory)
    return temporary_in(nameless_[number] = runner_->nameless_file(), layout);
  bytes_in_memory_ += layout.bytes();
  return temporary_in_memory(layout);
}

bool Storage::has_kept_all(std::size_t pass) const {
  std::map<std::size_t, Layout> needed = temporaries_;
  for (const Pass& earlier : std::span(job_->planned.plan.passes).first(pass)) {
    for (const std::size_t number : earlier.spent) needed.erase(number);
  }
  return std::ranges::all_of(needed, [this](const auto& entry) {
    return scratch_->holds(entry.first, entry.second.bytes());
  });
}

Index Storage::spent_bytes(std::size_t pass) const {
  Index bytes = 0;
  for (const std::size_t number : job_->planned.plan.passes[pass].spent) {
    bytes += temporaries_.at(number).bytes();
  }
  return bytes;
}

void Storage::release_spent(std::size_t pass) {
  for (const std::size_t number : job_->planned.plan.passes[pass].spent) {
    if (scratch_ != nullptr) scratch_->release(number);
    if (nameless_.contains(number)) nameless_.at(number)->clear();
  }
}

Conclusion Storage::conclude() {
  Conclusion conclusion;
  // A result made from two versions of a file would be wrong, with nothing to show it.
  for (const Input& input : job_->inputs) {
    std::ranges::move(input.conclude(), std::back_inserter(conclusion.warnings));
  }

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

}  // namespace headrace
