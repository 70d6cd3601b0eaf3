#include "core/engine/destinations.hpp"

#include <algorithm>

#include "core/engine/packing.hpp"
#include "core/format/chunk_choice.hpp"
#include "core/format/formats.hpp"
#include "core/format/npy.hpp"
#include "core/format/registry.hpp"

namespace headrace {
namespace {

void apply_stated(const OutputSpec& spec, std::size_t rank, Metadata& metadata) {
  for (const Attribute& stated : spec.attrs.value_or(std::vector<Attribute>())) {
    std::erase_if(metadata.attributes,
                  [&](const Attribute& kept) { return kept.name == stated.name; });
    if (stated.json != "null") metadata.attributes.push_back(stated);
  }
  if (!spec.dimension_names) return;
  if (spec.dimension_names->size() != rank) {
    throw Error(ErrorKind::invalid, "{}: dimension_names has {} names, for {} dimensions",
                spec.path, spec.dimension_names->size(), rank);
  }
  metadata.dimension_names = *spec.dimension_names;
}

NewArray new_array(const OutputSpec& spec, const Node* node, const Job& job,
                   const std::vector<Input>& inputs, const TypedJob& typed) {
  NewArray array{spec, node->dtype, node->shape};
  for (std::size_t number = 0; number < job.inputs.size(); ++number) {
    if (typed.evaluation.arrays[number].node != node) continue;
    const FileDescription& source = inputs[number].description;
    array.metadata = kept_metadata(job.inputs[number].file, source.metadata);
    array.source_chunks = source.chunks;
  }
  apply_stated(spec, node->rank(), array.metadata);
  return array;
}

}  // namespace

Destinations::Destinations(const Job& job, const std::vector<Input>& inputs, const TypedJob& typed,
                           const Conditions& conditions, Claims& claims)
    : job_(&job), files_(conditions.files) {
  const Files& files = *conditions.files;
  std::map<std::string, std::size_t> shared;  // containers whose arrays have names
  std::vector<std::vector<NewArray>> contents;
  for (std::size_t number = 0; number < job.outputs.size(); ++number) {
    const std::optional<OutputSpec>& spec = job.outputs[number].file;
    if (!spec) continue;
    attributed_to({"outputs", job.outputs[number].name}, [&] {
      if (const auto pipe =
              Pipe::at(spec->path, Pipe::Direction::out, files, conditions.standard_output)) {
        claims.writes(*pipe);
        add_pipe(number, *pipe, new_array(*spec, typed.results[number], job, inputs, typed));
        return;
      }
      const std::string path = container_of(*spec);
      std::size_t place = containers_.size();
      if (path != spec->path) place = shared.try_emplace(path, place).first->second;
      containers_.resize(std::max(containers_.size(), place + 1));
      contents.resize(containers_.size());
      containers_[place].numbers.push_back(number);
      contents[place].push_back(new_array(*spec, typed.results[number], job, inputs, typed));
      limit_default_chunks(contents[place].back(), conditions.default_chunk_bytes);
    });
  }
  for (std::size_t place = 0; place < containers_.size(); ++place) {
    Container& container = containers_[place];
    const std::string& name = job.outputs[container.numbers.front()].name;
    const std::string shown = contents[place].front().spec.path;
    attributed_to({"outputs", name}, [&] {
      container.output = plan_output(files, std::move(contents[place]), job.options.overwrite);
      claim(container, shown, conditions.work_id, claims);
    });
  }
}

void Destinations::claim(const Container& container, const std::string& shown,
                         const std::string& work_id, Claims& claims) {
  const Output& output = *container.output;
  const auto paths = output.paths();
  const bool has_one_each = paths.size() == container.numbers.size();
  for (std::size_t i = 0; i < paths.size(); ++i) {
    const JobOutput& writer = job_->outputs[container.numbers[has_one_each ? i : 0]];
    claims.writes(paths[i], fmt::format("the output '{}'", writer.name));
  }
  Index bytes = 0;
  auto number = container.numbers.begin();
  for (const Blueprint& blueprint : output.blueprints()) {
    bytes += blueprint.least_bytes;
    layouts_[*number++] = blueprint.layout;
  }
  if (bytes > 0 && !work_id.empty()) bytes -= std::min(bytes, output.bytes_held(work_id));
  claims.needs_room(output.folder(), bytes, shown);
}

void Destinations::add_pipe(std::size_t number, const Pipe& pipe, NewArray array) {
  OutputSpec& spec = array.spec;
  if (!spec.format && !std::filesystem::path(spec.path).has_extension()) spec.format = "raw";
  const Format& format = identify(spec);
  if (format.name != "raw" && format.name != "npy") {
    throw Error(ErrorKind::invalid, "{} is a pipe, which takes raw binary or .npy, but not {}",
                pipe.path, format.title);
  }
  const Dense dense = Dense::for_output(array);
  pipes_[number] = {pipe, dense, format.name == "npy" ? npy_header_for(array) : ""};
  layouts_[number] = dense.layout();
}

std::vector<std::string> Destinations::warnings() const {
  std::vector<std::string> all;
  for (const Container& container : containers_) {
    std::ranges::move(container.output->warnings(), std::back_inserter(all));
  }
  return all;
}

const Folder* Destinations::first_folder() const {
  return containers_.empty() ? nullptr : &containers_.front().output->folder();
}

std::vector<Target> Destinations::targets() const {
  std::vector<Target> all;
  for (const Container& container : containers_) {
    for (std::size_t array = 0; array < container.numbers.size(); ++array) {
      all.push_back(container.output->target(array));
      all.back().output = job_->outputs[container.numbers[array]].name;
    }
  }
  for (const auto& [number, output] : pipes_) {
    all.push_back({.path = output.pipe.path, .output = job_->outputs[number].name});
  }
  return all;
}

bool Destinations::takes_many_writers(std::size_t number) const {
  for (const Container& container : containers_) {
    if (std::ranges::count(container.numbers, number) > 0) {
      return container.output->takes_many_writers();
    }
  }
  return !pipes_.contains(number);
}

Destinations::Arrays Destinations::create(const std::string& work_id,
                                          const std::optional<std::string>& mark) {
  take_up(work_id, mark);
  Arrays arrays;
  for (Container& container : containers_) create(container, arrays);
  return arrays;
}

Destinations::Arrays Destinations::join(const std::string& work_id, const std::string& mark) {
  take_up(work_id, mark);
  Arrays arrays;
  for (Container& container : containers_) {
    if (container.output->takes_many_writers()) create(container, arrays);
  }
  return arrays;
}

std::string Destinations::mark_of(const std::string& work_id) const {
  Fingerprint all = 0;
  for (const Container& container : containers_) {
    all = fingerprint_of({all, container.output->mark(work_id).value_or(0)});
  }
  return std::to_string(all);
}

void Destinations::take_up(const std::string& work_id, const std::optional<std::string>& mark) {
  work_id_ = work_id;
  if (!mark) return;
  for (const Container& container : containers_) {
    if (container.output->mark(work_id)) continue;
    throw Unusable(ErrorKind::output, "the partial file of the output '{}' is missing",
                   job_->outputs[container.numbers.front()].name);
  }
  if (mark_of(work_id) != mark) {
    throw Unusable(ErrorKind::output,
                   "the partial file of an output, or the file that it edits, has changed");
  }
}

void Destinations::create(Container& container, Arrays& arrays) const {
  auto number = container.numbers.begin();
  for (const auto& array : container.output->create(work_id_)) arrays[*number++] = array;
  container.is_created = true;
}

void Destinations::checkpoint() {
  for (const Container& container : containers_) {
    if (container.is_created) container.output->checkpoint();
  }
}

std::string Destinations::seal() {
  std::map<std::size_t, Seal> seals;
  for (const Container& container : containers_) {
    if (!container.is_created)
      throw Error(ErrorKind::invalid, "a worker that joined cannot publish");
    auto number = container.numbers.begin();
    for (const Seal& seal : container.output->seal()) seals[*number++] = seal;
  }
  for (const Container& container : containers_) container.output->check_names();
  sealed_ = sealed_text(seals);
  return sealed_;
}

}  // namespace headrace
