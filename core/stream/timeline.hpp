#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/stream/course.hpp"

namespace headrace {

/// A job's graph, typed for one length of its streams.
struct Sketch {
  std::shared_ptr<Graph> graph;
  std::vector<const Node*> roots;
  std::vector<std::string> names;  // of the outputs that the roots are for
};

/// A job at every length of its streams. It is typed and planned for a huge stand-in length.
///
/// Steps and groups make every array's length linear in the streams' over whole *periods*. So the
/// graph of a true length, where a short one would be simplified out of recognition, is stood in
/// for by that of a huge length which is some periods more, and which matches node for node.
class Timeline {
 public:
  using Sketcher = std::function<Sketch(Index frames)>;

  /// The job when some number of frames have arrived.
  struct Moment {
    std::shared_ptr<Graph> graph;
    std::map<const Node*, const Node*> twins;  // of the timeline's own nodes
    Index excess = 0;                          // the frames that the twins have too many
  };

  /// Refuses a job that needs a second pass, or whose values depend on the length in any other way
  /// than by a fold: it is typed for two lengths, and only extents may differ.
  Timeline(Sketcher sketcher, Index most_frames);

  [[nodiscard]] const Sketch& sketch() const { return sketch_; }
  [[nodiscard]] const Courses& courses() const { return courses_; }
  [[nodiscard]] Index frames() const { return frames_; }
  [[nodiscard]] Index period() const { return period_; }
  /// Another length, at which every endless extent is different.
  [[nodiscard]] Index other_frames() const;
  /// The indices that a growing node gains from `frames`, which are whole periods.
  [[nodiscard]] Index growth(const Node* node, Index frames) const;
  /// The most frames that slices take off the ends of any array.
  [[nodiscard]] Index most_trimmed() const;

  /// Throws where the job makes no sense at that length, as x[::2] + x[1::2] at an odd one.
  [[nodiscard]] Moment at(Index frames) const;
  /// Of a growing node. It is negative where slices would take off more than there is.
  [[nodiscard]] Index length(const Node* node, const Moment& moment) const;

 private:
  void trace();
  void add_course(const Node* node, const Node* twin, Index fewer_frames);

  Sketcher sketcher_;
  Index frames_;
  Index period_ = 1;
  Sketch sketch_;
  Courses courses_;
};

}  // namespace headrace
