#include "core/stream/timeline.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <tuple>
#include <utility>

#include "core/base/error.hpp"
#include "core/graph/streams.hpp"

namespace headrace {
namespace {

using Twins = std::map<const Node*, const Node*>;

[[noreturn]] void refuse_length() {
  throw Error(ErrorKind::invalid,
              "the result depends on the length of an endless input, which is known only at its "
              "end; that needs a second pass, and the input can be read only once");
}

// Whether two definitions agree in all but extents.
bool are_alike(const Source& a, const Source& b) {
  return std::tie(a.input, a.layout.offset, a.layout.strides) ==
         std::tie(b.input, b.layout.offset, b.layout.strides);
}
bool are_alike(const Literal& a, const Literal& b) { return a.bytes == b.bytes; }
bool are_alike(const Constant& a, const Constant& b) { return a.bytes == b.bytes; }
bool are_alike(const Restored& /*a*/, const Restored& /*b*/) { return true; }
bool are_alike(const View& a, const View& b) { return a.map == b.map; }
bool are_alike(const ScalarFunction& a, const ScalarFunction& b) { return a.symbol == b.symbol; }
bool are_alike(const Requirement& a, const Requirement& b) { return a.reason == b.reason; }
bool are_alike(const Application& a, const Application& b) {
  const Signature& one = a.op->signature();
  const Signature& other = b.op->signature();
  const auto reach = [](const AxisRule& rule) { return std::pair{rule.halo, rule.start}; };
  return one.name == other.name && one.settings == other.settings &&
         std::ranges::equal(one.rules, other.rules, [&](const auto& these, const auto& those) {
           return std::ranges::equal(these, those, {}, reach, reach);
         });
}

bool are_alike(const Node* a, const Node* b) {
  const auto matches = [b]<class T>(const T& mine) {
    return b->as<T>() && are_alike(mine, *b->as<T>());
  };
  return a->dtype == b->dtype && a->rank() == b->rank() && a->inputs.size() == b->inputs.size() &&
         std::visit(matches, a->definition);
}

void match(const Node* root, const Node* other, Twins& twins) {
  std::set<std::pair<const Node*, const Node*>> seen;
  for (std::vector todo{std::pair{root, other}}; !todo.empty();) {
    const auto [node, twin] = todo.back();
    todo.pop_back();
    if (!seen.emplace(node, twin).second) continue;
    if (!are_alike(node, twin) ||
        twins.try_emplace(node, twin).first->second->shape != twin->shape) {
      refuse_length();
    }
    for (std::size_t i = 0; i < node->inputs.size(); ++i)
      todo.emplace_back(node->inputs[i], twin->inputs[i]);
  }
}

template <class Action>
void for_each_root(const Sketch& sketch, const Action& action) {
  for (std::size_t number = 0; number < sketch.roots.size(); ++number) {
    attributed_to({"outputs", sketch.names[number]}, [&] { action(number); });
  }
}

Twins twins_in(const Sketch& sketch, const Sketch& other) {
  if (sketch.roots.size() != other.roots.size()) refuse_length();
  Twins twins;
  for_each_root(sketch, [&](std::size_t i) { match(sketch.roots[i], other.roots[i], twins); });
  return twins;
}

}  // namespace

Timeline::Timeline(Sketcher sketcher, Index most_frames)
    : sketcher_(std::move(sketcher)), frames_(most_frames) {
  trace();
  if (frames_ % period_ != 0) {
    frames_ = round_down(frames_, period_);
    trace();
  }
  const auto check = [this](std::size_t i) { check_one_pass(sketch_.roots[i], courses_); };
  for_each_root(sketch_, check);

  // Arrays such as arange(len(x)) grow too, though no stream flows into them.
  const Sketch other = sketcher_(other_frames());
  const Twins twins = twins_in(sketch_, other);
  for (const auto& [node, twin] : twins) add_course(node, twin, frames_ - other_frames());
  for (const auto& [node, twin] : twins) {
    const auto* view = node->as<View>();
    if (view == nullptr || !courses_.contains(node) || !courses_.contains(node->inputs[0]))
      continue;
    const AxisSource& along = view->map[courses_.at(node->inputs[0]).axis];
    if (along.axis == courses_.at(node).axis &&
        along.step * growth(node, period_) != growth(node->inputs[0], period_)) {
      refuse_length();
    }
  }
  for_each_root(sketch_, check);
}

void Timeline::trace() {
  sketch_ = sketcher_(frames_);
  courses_ = trace_courses(*sketch_.graph, frames_);
  for (const auto& [node, course] : courses_) {
    const Index factor = course.frames / std::gcd(course.frames, period_);
    if (factor > frames_ / 16 / period_) {
      throw Error(
          ErrorKind::invalid,
          "the steps and groups along the endless axis repeat only after more than {} frames",
          frames_ / 16);
    }
    period_ *= factor;
  }
}

Index Timeline::other_frames() const {
  constexpr Index kSmallPrimes = Index{2} * 3 * 5 * 7 * 11 * 13;  // so that len(x) % 6 changes
  Index periods = frames_ / 4 / period_;
  while (std::gcd(periods, kSmallPrimes) > 1) --periods;
  return frames_ - (periods * period_);
}

void Timeline::add_course(const Node* node, const Node* twin, Index fewer_frames) {
  Shape expected = node->shape;
  const auto differing = std::ranges::mismatch(expected, twin->shape).in1;
  if (!courses_.contains(node) && differing != expected.end() && stream_of(node) == nullptr) {
    const auto axis = static_cast<Axis>(differing - expected.begin());
    const Index indices = (expected[axis] - twin->shape[axis]) / (fewer_frames / period_);
    if (indices > 0) courses_[node] = {axis, indices, period_};
  }
  if (courses_.contains(node)) expected[courses_.at(node).axis] -= growth(node, fewer_frames);
  if (expected != twin->shape) refuse_length();
  if (!courses_.contains(node) && node->as<Restored>() != nullptr &&
      volume(node->shape) != volume(node->inputs[0]->shape)) {
    throw Error(ErrorKind::invalid, "cannot reshape an array of shape {} to rows of {} elements",
                to_string(node->inputs[0]->shape), volume(node->shape) / node->shape[0]);
  }
}

Index Timeline::growth(const Node* node, Index frames) const {
  const Course& course = courses_.at(node);
  return frames / course.frames * course.indices;
}

Index Timeline::most_trimmed() const {
  Index most = 0;
  for (const auto& [node, course] : courses_) {
    const Index missing = growth(node, frames_) - node->shape[course.axis];
    if (missing > 0) most = std::max(most, ceil_div(missing, course.indices) * course.frames);
  }
  return most;
}

Timeline::Moment Timeline::at(Index frames) const {
  if (frames > frames_ - period_) {
    throw Error(ErrorKind::input, "the stream is past this job's limit of {} frames",
                frames_ - period_);
  }
  const Index huge = frames_ - (round_up(frames, period_) - frames);
  const Sketch other = huge == frames_ ? sketch_ : sketcher_(huge);
  return {other.graph, twins_in(sketch_, other), huge - frames};
}

Index Timeline::length(const Node* node, const Moment& moment) const {
  return moment.twins.at(node)->shape[courses_.at(node).axis] - growth(node, moment.excess);
}

}  // namespace headrace
