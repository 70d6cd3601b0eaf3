#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/engine/checked_job.hpp"
#include "core/engine/piped_input.hpp"
#include "core/stream/relay_plan.hpp"

namespace headrace {

/// A job with an input of unknown length, checked and planned. Making one opens no pipe.
///
/// Its plan makes the results that read the streams. All else waits for the *sequel*: an ordinary
/// job that runs once the length is known, and that also gives those results their files.
class EndlessJob {
 public:
  /// How a result that reads the streams leaves the plan.
  struct Outlet {
    enum class Kind : std::uint8_t {
      finite,  // in a temporary, for the sequel
      spool,   // the same, but it grows
      file,    // raw or .npy, which needs only its header at the end
      pipe,
    };

    std::size_t output = 0;
    AxisOrder order;  // of the result's axes, in the root
    Kind kind{};
  };

  EndlessJob(Job given, OpenInputs opened, Conditions given_conditions);
  EndlessJob(const EndlessJob&) = delete;
  EndlessJob& operator=(const EndlessJob&) = delete;
  ~EndlessJob() = default;

  [[nodiscard]] std::shared_ptr<TypedJob> typed_at(Index frames) const;
  [[nodiscard]] const Timeline& timeline() const { return *timeline_; }
  [[nodiscard]] const RelayPlan& plan() const { return *plan_; }

  Job job;
  OpenInputs inputs;
  Conditions conditions;
  Claims claims;
  std::vector<Outlet> outlets;    // by root
  std::vector<Caution> cautions;  // their flags are the roots after those
  std::map<std::size_t, PipedOutput> pipes;
  PlanSummary summary;

 private:
  [[nodiscard]] Index most_frames() const;
  void choose_outlets(Index frames);
  [[nodiscard]] Sketch sketch_at(Index frames) const;
  void check_outputs(TypedJob& typed, const TypedJob& other);
  void choose_kind(Outlet& outlet, const Node* root) const;
  void summarize(const TypedJob& typed, const TypedJob& other);

  std::unique_ptr<Timeline> timeline_;
  std::unique_ptr<RelayPlan> plan_;
};

}  // namespace headrace
