#include "core/engine/catchment.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/format/flat_array.hpp"
#include "core/format/formats.hpp"
#include "core/format/npy.hpp"
#include "core/format/registry.hpp"
#include "core/graph/streams.hpp"

namespace headrace {
namespace {

using Outlet = EndlessJob::Outlet;

StoredKey key_of_root(std::size_t root) { return {Stored::Kind::output, root}; }

Sink sink_into(std::shared_ptr<File> file, Index offset) {
  return [file = std::move(file), offset](ConstBytes bytes, const std::stop_token&) mutable {
    if (!bytes.empty()) file->write_data(offset, bytes);
    offset += std::ssize(bytes);
  };
}

/// Fails once the value has grown past what a report takes.
Sink within_report(Sink sink, const std::string& name, DType dtype) {
  return [sink = std::move(sink), name, room = kMaxReportedElements * size_of(dtype)](
             ConstBytes bytes, const std::stop_token& stop) mutable {
    room -= std::ssize(bytes);
    if (room < 0) {
      throw Error(ErrorKind::invalid,
                  "'{}' has grown past the limit of {} elements for a value in the report; write "
                  "it to a file or to /dev/stdout",
                  name, kMaxReportedElements);
    }
    sink(bytes, stop);
  };
}

/// Whether the same chain has another number in it at the true length, as x * (len(x) > 9) may,
/// which no two huge lengths show. Where a short stream has simplified the graph, it looks no
/// further.
bool has_other_numbers(const Node* planned, const Node* actual) {
  std::set<const Node*> seen;
  for (std::vector todo{std::pair{planned, actual}}; !todo.empty();) {
    const auto [a, b] = todo.back();
    todo.pop_back();
    if (!seen.insert(a).second || volume(b->shape) == 0 || a->dtype != b->dtype ||
        a->definition.index() != b->definition.index() || a->inputs.size() != b->inputs.size()) {
      continue;
    }
    if (const auto* number = a->as<Constant>(); number && number->bytes != b->as<Constant>()->bytes)
      return true;
    if (const auto* function = a->as<ScalarFunction>();
        function && function->symbol != b->as<ScalarFunction>()->symbol)
      continue;
    for (std::size_t i = 0; i < a->inputs.size(); ++i)
      todo.emplace_back(a->inputs[i], b->inputs[i]);
  }
  return false;
}

}  // namespace

Catchment::Catchment(const EndlessJob& job, Runner& runner)
    : job_(&job), runner_(&runner), inputs_(job.inputs.at(job.timeline().frames())) {
  for (const PipedInput& stream : job.inputs.streams) {
    rings_[{Stored::Kind::input, kFirstStream + stream.number}] = stream.ring;
  }
  for (const auto& [key, sizes] : job.plan().rings) {
    Ring& ring = *rings_.try_emplace(key, std::make_shared<Ring>()).first->second;
    runner.place(ring, sizes.head, sizes.capacity);
    if (key.first != Stored::Kind::output) continue;
    const std::size_t root = key.second;
    Basin& basin = basins_[root];
    if (root < job.outlets.size()) {
      basin = basin_for(job.outlets[root], job.timeline().sketch().roots[root]);
    } else {
      basin.flags = std::make_shared<FlagCount>();
      basin.drain = &drains_.emplace_back(
          [flags = basin.flags](ConstBytes bytes, const std::stop_token&) { flags->add(bytes); },
          runner.bell());
    }
    basin.drain->attach(rings_.at(key));
  }
  // Readers may open these before anyone writes the input.
  for (const auto& [number, output] : job.pipes)
    runner.drain_for(job.job.outputs[number].name, output.pipe);
}

Catchment::Basin Catchment::basin_for(const Outlet& outlet, const Node* root) {
  const JobOutput& output = job_->job.outputs[outlet.output];
  const OutputSpec spec = output.file.value_or(OutputSpec{});
  if (outlet.kind == Outlet::Kind::pipe) {
    return {&runner_->drain_for(output.name, job_->pipes.at(outlet.output).pipe),
            byte_order_of(spec)};
  }
  Basin basin;
  Sink sink;
  if (outlet.kind == Outlet::Kind::file) {
    basin.byte_order = byte_order_of(spec);
    basin.file =
        basin.draft
            .emplace(*runner_->means().files, container_of(spec), job_->job.options.overwrite)
            .create(runner_->means().work_id);
    // A .npy header has room for its outermost extent to grow, so its length is known.
    const auto typed = job_->typed_at(job_->timeline().frames());
    sink = sink_into(basin.file, std::ssize(header_for(outlet, typed->results[outlet.output])));
  } else {
    basin.file = runner_->nameless_file();
    sink = sink_into(basin.file, 0);
  }
  if (!output.file) sink = within_report(std::move(sink), output.name, root->dtype);
  basin.drain = &drains_.emplace_back(std::move(sink), runner_->bell());
  return basin;
}

std::string Catchment::header_for(const Outlet& outlet, const Node* result) const {
  OutputSpec spec = job_->job.outputs[outlet.output].file.value_or(OutputSpec{});
  return identify(spec).name == "npy" ? npy_header_for({spec, result->dtype, result->shape}) : "";
}

std::shared_ptr<Array> Catchment::array(const Stored& stored) {
  std::shared_ptr<Array>& array = arrays_[key_of(stored)];
  if (!array) array = open(stored);
  return array->layout() == stored.layout ? array : array->relaid(stored.layout);
}

std::shared_ptr<Array> Catchment::open(const Stored& stored) {
  const auto& [kind, number, layout] = stored;
  if (kind == Stored::Kind::input) return inputs_[number % kFirstStream].array;
  if (const auto ring = rings_.find(key_of(stored)); ring != rings_.end()) {
    return ring_array(
        ring->second, layout,
        kind == Stored::Kind::output ? basins_.at(number).byte_order : std::endian::native);
  }
  const std::shared_ptr<File> file = runner_->nameless_file();
  file->grow(layout.bytes());
  std::shared_ptr<Array> array = flat_array(file, layout, 0, std::endian::native);
  if (kind == Stored::Kind::literal) {
    const auto* literal = job_->timeline().sketch().graph->node(number).as<Literal>();
    array->write(whole_box(layout.shape), literal->bytes.data(), layout.strides, {});
  }
  return array;
}

Catchment::Remainder Catchment::close(const Relay& relay, const TypedJob& typed, Index frames) {
  Remainder rest{job_->job, job_->inputs.at(frames)};
  for (Drain& drain : drains_) drain.finish();
  bool is_all_made = true;
  for (std::size_t root = job_->outlets.size(); root-- > 0;) {
    is_all_made =
        close_root(root, relay, typed.results[job_->outlets[root].output], rest) && is_all_made;
  }
  for (std::size_t number = 0; number < job_->cautions.size(); ++number) {
    if (auto warning = warning_for(job_->outlets.size() + number, relay))
      rest.warnings.push_back(*warning);
  }
  // The sequel reads the streams again only for what was too short to start.
  for (const auto& [key, ring] : rings_) {
    if (is_all_made || key.first != Stored::Kind::input) ring->vacate();
  }
  return rest;
}

bool Catchment::close_root(std::size_t root, const Relay& relay, const Node* result,
                           Remainder& rest) {
  const Outlet& outlet = job_->outlets[root];
  const auto output = rest.job.outputs.begin() + static_cast<Index>(outlet.output);
  const Node* made = job_->timeline().sketch().roots[root];
  const bool grows = outlet.kind != Outlet::Kind::finite;
  const Index bytes = grows ? rings_.at(key_of_root(root))->filled.load()
                            : volume(made->shape) * size_of(made->dtype);
  if (bytes == 0 || (!grows && !relay.has_made(key_of_root(root)))) return false;
  if (has_other_numbers(made, result) || result->dtype != made->dtype ||
      result->rank() != made->rank() || bytes != volume(result->shape) * size_of(result->dtype)) {
    throw Error(ErrorKind::input, "'{}' turns out to depend on the length of its endless input",
                output->name);
  }

  if (outlet.kind == Outlet::Kind::finite || outlet.kind == Outlet::Kind::spool) {
    const Layout layout{result->dtype, result->shape, dense_strides(result->shape, outlet.order)};
    if (grows) basins_.at(root).file->grow(bytes);
    output->made = rest.inputs.size();
    rest.inputs.push_back(
        {.array = grows ? flat_array(basins_.at(root).file, layout, 0, std::endian::native)
                        : arrays_.at(key_of_root(root))->relaid(layout),
         .conclude = [] { return std::vector<std::string>(); }});
    return true;
  }
  Basin& basin = basins_.at(root);
  basin.drain->finish();
  if (basin.draft) {
    basin.file->write(0, header_for(outlet, result));
    sealed_.emplace_back(&*basin.draft, basin.draft->seal());
    basin.draft->check_name();
  }
  rest.job.outputs.erase(output);
  return true;
}

std::optional<std::string> Catchment::warning_for(std::size_t root, const Relay& relay) {
  const Caution& caution = job_->cautions[root - job_->outlets.size()];
  Shape shape = caution.flags->shape;
  if (const auto basin = basins_.find(root); basin != basins_.end()) {
    Index& growing = shape[job_->timeline().courses().at(caution.flags).axis];
    growing = rings_.at(key_of_root(root))->filled / (volume(shape) / growing);
    return basin->second.flags->warning(caution.text, shape);
  }
  if (!relay.has_made(key_of_root(root))) return std::nullopt;
  return warning_of(caution, *array({Stored::Kind::output, root,
                                     Layout::c_order(DType::boolean, {volume(shape)})}));
}

void Catchment::publish() const {
  for (const auto& [draft, seal] : sealed_) draft->publish(seal);
}

}  // namespace headrace
