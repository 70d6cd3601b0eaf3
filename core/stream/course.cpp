#include "core/stream/course.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <optional>

#include "core/base/error.hpp"
#include "core/graph/streams.hpp"
#include "core/plan/cuts.hpp"

namespace headrace {
namespace {

using RuleKind = AxisRule::Kind;

Index volume_before(const Shape& shape, Axis axis) {
  return volume({shape.begin(), shape.begin() + static_cast<Index>(axis)});
}
Index volume_after(const Shape& shape, Axis axis) {
  return volume(shape) / volume_before(shape, axis + 1);
}

const Course* course_of(const Node* node, const Courses& courses) {
  const auto found = courses.find(node);
  return found != courses.end() ? &found->second : nullptr;
}

class Tracer {
 public:
  explicit Tracer(Index frames) : frames_(frames) {}

  void add(const Node* node) {
    if (volume(node->shape) == 0) return;
    std::optional<Course> course =
        stream_of(node) != nullptr ? of_source(*stream_of(node)) : std::nullopt;
    for (std::size_t input = 0; input < node->inputs.size() && !course; ++input) {
      if (const Course* given = course_of(node->inputs[input], courses))
        course = through(node, input, *given);
    }
    if (course) courses[node] = *course;
  }

  Courses courses;

 private:
  /// A course on which `each` indices take the place of `per` of those before. One that takes a
  /// good part of the whole stream to move is none.
  [[nodiscard]] std::optional<Course> scaled(const Course& course, Axis axis, Index each,
                                             Index per) const {
    const Index common = std::gcd(each, per);
    const Index upper = std::gcd(each / common, course.frames);
    const Index lower = std::gcd(per / common, course.indices);
    const Index factor = per / common / lower;
    if (factor > frames_ / 64 / (course.frames / upper)) return std::nullopt;
    return Course{axis, course.indices / lower * (each / common / upper),
                  course.frames / upper * factor};
  }

  std::optional<Course> of_source(const Source& source) {
    const Layout& layout = source.layout;
    // The first of each stream is the input as it was given.
    const Index frame =
        frame_elements_.try_emplace(source.input, volume(layout.shape) / frames_).first->second;
    for (Axis axis = 0; axis < layout.shape.size(); ++axis) {
      if (layout.shape[axis] == 1 ||
          2 * layout.shape[axis] * layout.strides[axis] < frames_ * frame)
        continue;
      return scaled({}, axis, frame, layout.strides[axis]);
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Course> through(const Node* node, std::size_t input,
                                              Course course) const {
    const Shape& from = node->inputs[input]->shape;
    if (const auto* view = node->as<View>()) {
      const auto& [axis, offset, step] = view->map[course.axis];
      if (!axis || 2 * node->shape[*axis] * std::abs(step) < from[course.axis]) return std::nullopt;
      return scaled(course, *axis, 1, std::abs(step));
    }
    if (node->as<Restored>() != nullptr) {
      const Index before = volume_before(from, course.axis);
      Axis axis = 0;
      while (axis < node->rank() && volume_before(node->shape, axis + 1) <= before) ++axis;
      if (axis == node->rank()) return std::nullopt;
      return scaled(course, axis, volume_after(from, course.axis), volume_after(node->shape, axis));
    }
    if (const AxisRule* rule = rule_along(node, input, courses)) {
      if (rule->kind != RuleKind::follow && rule->kind != RuleKind::part) return std::nullopt;
      course.axis = rule->axis;
    }
    return course;
  }

  Index frames_;
  std::map<std::size_t, Index> frame_elements_;
};

[[noreturn]] void refuse_second_pass(const std::string& reason) {
  throw Error(ErrorKind::invalid,
              "{}; that needs a second pass, and an endless input can be read only once", reason);
}

void check_operator(const Node* node, const Courses& courses) {
  const Signature& signature = node->as<Application>()->op->signature();
  for (std::size_t input = 0; input < node->inputs.size(); ++input) {
    const AxisRule* rule = rule_along(node, input, courses);
    if (rule == nullptr) continue;
    const bool is_folded = rule->kind == RuleKind::fold;
    if (rule->kind == RuleKind::whole ||
        (!is_folded && std::ranges::count(signature.whole_axes, rule->axis) > 0)) {
      refuse_second_pass(signature.name + "() takes the whole of the endless axis at once");
    }
    if (rule->wraps)
      refuse_second_pass("mode='wrap' joins the start of the endless axis to its end");
    if (rule->kind == RuleKind::part && input + 1 < node->inputs.size()) {
      refuse_second_pass("something is joined on after the end of the endless axis");
    }
    if (is_folded && courses.contains(node)) {
      refuse_second_pass(signature.name + "() takes all the frames for each frame");
    }
    if (!is_folded && courses.contains(node) && courses.at(node).axis != rule->axis) {
      refuse_second_pass(signature.name + "() gives a result with two endless axes");
    }
  }
}

void check_node(const Node* node, const Courses& courses) {
  if (node->as<Application>() != nullptr) {
    check_operator(node, courses);
    return;
  }
  const Course* own = course_of(node, courses);
  for (const Node* input : node->inputs) {
    const Course* given = course_of(input, courses);
    if (given == nullptr) continue;
    if (const auto* view = node->as<View>()) {
      if (2 * view->map[given->axis].offset < input->shape[given->axis]) continue;
      refuse_second_pass("an index counts from the end of the endless axis, or reverses it");
    }
    const bool is_aligned = own != nullptr && volume_before(node->shape, own->axis) ==
                                                  volume_before(input->shape, given->axis);
    if (!is_aligned) refuse_second_pass("the endless axis is mixed with an axis before it");
  }
}

}  // namespace

Courses trace_courses(Graph& graph, Index frames) {
  // Nodes that no result needs count too: a reshape leaves no other trace of its rows. A node that
  // no job can make is new, and so has the last id.
  const std::size_t count = graph.literal(DType::boolean, {0, frames}, {std::byte{2}})->id;
  Tracer tracer(frames);
  for (std::size_t id = 0; id < count; ++id) tracer.add(&graph.node(id));
  return std::move(tracer.courses);
}

const AxisRule* rule_along(const Node* node, std::size_t input, const Courses& courses) {
  const auto* application = node->as<Application>();
  const Course* course = course_of(node->inputs[input], courses);
  if (application == nullptr || course == nullptr) return nullptr;
  return &application->op->signature().rules[input][course->axis];
}

const Node* folded_stream(const Node* node, const Courses& courses) {
  for (std::size_t input = 0; input < node->inputs.size(); ++input) {
    const AxisRule* rule = rule_along(node, input, courses);
    if (rule != nullptr && rule->kind == RuleKind::fold) return node->inputs[input];
  }
  return nullptr;
}

void check_one_pass(const Node* root, const Courses& courses) {
  NodeSet needed;
  for (std::vector todo{root}; !todo.empty();) {
    const Node* node = todo.back();
    todo.pop_back();
    if (needed.insert(node).second)
      todo.insert(todo.end(), node->inputs.begin(), node->inputs.end());
  }
  std::map<const Node*, const Node*> awaited;  // a fold that must end before the node is known
  for (const Node* node : needed) {
    check_node(node, courses);
    const bool folds = folded_stream(node, courses) != nullptr;
    if (folds) awaited[node] = node;
    for (const Node* input : node->inputs) {
      if (!awaited.contains(input)) continue;
      const Node* fold = awaited[node] = awaited[input];
      if (!folds && !courses.contains(node)) continue;
      refuse_second_pass(fold->as<Application>()->op->signature().name +
                         "() along the endless axis is known only at its end, but is then used "
                         "with every frame");
    }
  }
}

}  // namespace headrace
