#include "core/engine/endless_job.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <tuple>
#include <utility>

#include "core/array/too_many_elements.hpp"
#include "core/format/many/series.hpp"
#include "core/format/registry.hpp"
#include "core/graph/streams.hpp"

namespace headrace {
namespace {

/// The stand-in length means nothing to a user, and nor do the extents that come of it.
std::string without_stand_ins(std::string text, Index frames) {
  constexpr const char* kDigits = "0123456789";
  const Index least = std::max(frames >> 16, kMiB);
  for (auto at = text.find_first_of(kDigits); at != std::string::npos;) {
    Index number = 0;
    const auto length =
        std::from_chars(&text[at], text.data() + text.size(), number).ptr - &text[at];
    const bool is_extent = at > 0 && (text[at - 1] == '(' || text[at - 1] == ' ');
    if (is_extent && number >= least) text.replace(at, length, "-1");
    at = text.find_first_of(kDigits, text.find_first_not_of("-0123456789", at));
  }
  return text;
}

template <class Action>
void hiding_stand_ins(Index frames, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind != ErrorKind::invalid) throw;
    Error plain(error.kind, "{}", without_stand_ins(error.what(), frames));
    plain.place = error.place;
    plain.misspelling = error.misspelling;
    throw Error(std::move(plain));
  }
}

/// With `extent` wherever the two differ.
Shape with_endless(Shape shape, const Shape& other, Index extent) {
  for (Axis axis = 0; axis < std::min(shape.size(), other.size()); ++axis) {
    if (shape[axis] != other[axis]) shape[axis] = extent;
  }
  return shape;
}

/// The order of axes in which a growing array can be stored as it comes.
AxisOrder growing_first(const Node* node, const Courses& courses, bool fortran) {
  AxisOrder order = c_order(node->rank());
  if (!courses.contains(node)) return order;
  if (fortran) std::ranges::reverse(order);
  const auto growing = std::ranges::find(order, courses.at(node).axis);
  if (std::any_of(order.begin(), growing, [&](Axis axis) { return node->shape[axis] > 1; })) {
    std::rotate(order.begin(), growing, growing + 1);
  }
  return order;
}

std::vector<Caution> flagged_cautions(const Graph& graph, const std::vector<const Node*>& roots) {
  std::vector<Caution> cautions = graph.cautions_for(roots);
  std::erase_if(cautions,
                [](const Caution& caution) { return stream_of(caution.subject) != nullptr; });
  return cautions;
}

}  // namespace

EndlessJob::EndlessJob(Job given, OpenInputs opened, Conditions given_conditions)
    : job(std::move(given)),
      inputs(std::move(opened)),
      conditions(std::move(given_conditions)),
      claims(*conditions.files) {
  std::map<std::size_t, Index> frame_bytes;
  for (const PipedInput& stream : inputs.streams) {
    job.inputs[stream.number].is_stream = true;
    frame_bytes[kFirstStream + stream.number] = stream.frame_bytes();
  }
  const Index frames = most_frames();
  hiding_stand_ins(frames, [&] {
    choose_outlets(frames);
    timeline_ = std::make_unique<Timeline>([this](Index at) { return sketch_at(at); }, frames);
    const Sketch& sketch = timeline_->sketch();
    cautions = flagged_cautions(*sketch.graph,
                                {sketch.roots.begin(), sketch.roots.begin() + std::ssize(outlets)});
    const auto typed = typed_at(timeline_->frames());
    const auto other = typed_at(timeline_->other_frames());
    check_outputs(*typed, *other);
    plan_ = std::make_unique<RelayPlan>(*timeline_, frame_bytes, conditions.flow_bytes,
                                        conditions.limits);
    summarize(*typed, *other);
  });
}

std::shared_ptr<TypedJob> EndlessJob::typed_at(Index frames) const {
  return std::make_shared<TypedJob>(job, inputs.at(frames), conditions.language);
}

/// As many as leave every array within the limit of elements, with many small factors.
Index EndlessJob::most_frames() const {
  constexpr Index kSmooth = 720'720;
  constexpr Index kFewest = Index{1} << 12;
  Index frame = 1;
  for (const PipedInput& stream : inputs.streams) {
    frame = std::max(frame, stream.frame_bytes() / size_of(stream.dense.encoding.dtype));
  }
  const auto smooth = [](Index most) {
    const Index unit = most >= kSmooth ? kSmooth : 1;
    return unit * static_cast<Index>(std::bit_floor(static_cast<std::size_t>(most / unit)));
  };
  const Index first = smooth(std::max(kMaxElements / 2 / frame, kFewest));
  for (Index most = first; most >= kFewest; most /= 16) {
    try {
      std::ignore = typed_at(smooth(most));
      return smooth(most);
    } catch (const TooManyElements&) {
      continue;
    } catch (const Error&) {
      return smooth(most);  // typing it again gives the error, with the stand-in hidden
    }
  }
  return first;
}

void EndlessJob::choose_outlets(Index frames) {
  const auto typed = typed_at(frames);
  const Courses courses = trace_courses(typed->graph, frames);
  for (std::size_t number = 0; number < job.outputs.size(); ++number) {
    const Node* result = typed->results[number];
    const std::optional<OutputSpec>& file = job.outputs[number].file;
    if (!reads_stream(result)) continue;
    outlets.push_back({number, growing_first(result, courses, file && file->order == "F")});
  }
}

Sketch EndlessJob::sketch_at(Index frames) const {
  const auto typed = typed_at(frames);
  Graph& graph = typed->graph;
  Sketch sketch{{typed, &graph}};
  for (const Outlet& outlet : outlets) {
    const Node* result = typed->results[outlet.output];
    sketch.roots.push_back(
        result->rank() == outlet.order.size() ? graph.transpose(result, outlet.order) : result);
    sketch.names.push_back(job.outputs[outlet.output].name);
  }
  for (const Caution& caution : flagged_cautions(graph, sketch.roots)) {
    sketch.roots.push_back(caution.flags);
    sketch.names.push_back(sketch.names.front());
  }
  return sketch;
}

/// As the sequel will check them, but with a short stream.
void EndlessJob::check_outputs(TypedJob& typed, const TypedJob& other) {
  constexpr Index kShort = 2;
  for (std::size_t number = 0; number < job.outputs.size(); ++number) {
    const Node*& result = typed.results[number];
    const Node* twin = other.results[number];
    result =
        typed.graph.constant(result->dtype, {}, with_endless(result->shape, twin->shape, kShort));
    check_reportable(job.outputs[number], with_endless(result->shape, twin->shape, 1));
  }
  const std::vector<Input> opened = inputs.at(0);
  for (const Input& input : opened) claims.reads(input);
  const Destinations destinations(job, opened, typed, conditions, claims);
  pipes = destinations.pipes();
  summary.targets = destinations.targets();
  for (std::size_t root = 0; root < outlets.size(); ++root) {
    attributed_to({"outputs", job.outputs[outlets[root].output].name},
                  [&] { choose_kind(outlets[root], timeline_->sketch().roots[root]); });
  }
}

void EndlessJob::choose_kind(Outlet& outlet, const Node* root) const {
  if (!timeline_->courses().contains(root)) return;
  outlet.kind = Outlet::Kind::spool;
  std::optional<OutputSpec> spec = job.outputs[outlet.output].file;
  if (!spec) return;
  const bool lies_as_it_comes = spec->order == "F"
                                    ? std::ranges::is_sorted(outlet.order, std::greater{})
                                    : std::ranges::is_sorted(outlet.order);
  if (!pipes.contains(outlet.output)) {
    const std::string_view format = identify(*spec).name;
    const bool is_dense = (format == "raw" || format == "npy") && !NamePattern::of(spec->path);
    if (is_dense && lies_as_it_comes) outlet.kind = Outlet::Kind::file;
    return;
  }
  outlet.kind = Outlet::Kind::pipe;
  if (!lies_as_it_comes) {
    throw Error(ErrorKind::invalid,
                "{} is a pipe, and this result could not flow out as frames arrive, since its "
                "endless axis is not the outermost; move that axis to the front",
                spec->path);
  }
  if (!pipes.at(outlet.output).header.empty()) {
    throw Error(ErrorKind::invalid,
                "{} is a pipe, and a .npy header needs the length, which is known only at the end; "
                "give `format: raw`",
                spec->path);
  }
}

void EndlessJob::summarize(const TypedJob& typed, const TypedJob& other) {
  constexpr Index kUnknown = -1;
  const std::vector<NamedNode>& others = other.evaluation.arrays;
  for (const auto& [name, node] : typed.evaluation.arrays) {
    const auto twin = std::ranges::find(others, name, &NamedNode::name);
    const Shape& shape = twin != others.end() ? twin->node->shape : node->shape;
    summary.arrays.push_back({name, node->dtype, with_endless(node->shape, shape, kUnknown)});
  }
  for (const std::string& warning : typed.evaluation.warnings) {
    summary.warnings.push_back(without_stand_ins(warning, timeline_->frames()));
  }
  PassSummary pass{
      .tiles = kUnknown, .segments = 1, .read_bytes = kUnknown, .written_bytes = kUnknown};
  for (const JobOutput& output : job.outputs) pass.results.push_back(output.name);
  for (const Stint& stint : plan_->stints) {
    pass.device_bytes = std::max(pass.device_bytes, stint.sweep.estimate.device_bytes);
    if (!stint.loop || !pass.grid.empty()) continue;
    pass.grid = stint.sweep.tiling.grid;
    pass.grid[*stint.loop] = kUnknown;
    pass.tile = stint.sweep.tiling.tile;
  }
  summary.peak_device_bytes = pass.device_bytes;
  summary.passes = {pass};
  summary.uses_pipes = true;
}

}  // namespace headrace
