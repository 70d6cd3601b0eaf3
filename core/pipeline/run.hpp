#pragma once

#include <deque>
#include <exception>
#include <functional>
#include <numeric>

#include "core/pipeline/account.hpp"
#include "core/pipeline/bound_sweep.hpp"
#include "core/pipeline/flow.hpp"
#include "core/pipeline/journey.hpp"
#include "core/pipeline/line.hpp"
#include "core/pipeline/resources.hpp"

namespace headrace {

/// Some segments of one sweep, going through the five stages. An operation is only issued once all
/// that it waits for has ended, so no job ever blocks a stream that others share.
/// It ends early, between two steps, if the line says that others should have its memory.
/// Every call is made under the pipeline's lock.
class Run {
 public:
  /// Has its argument called under the pipeline's lock, and every run then issue what it can.
  using Dispatch = std::function<void(std::function<void()>)>;

  Run(const BoundSweep& bound, Journey& journey, Account& account, Admission admission,
      Route& route, const Line& line, Resources& resources, Dispatch dispatch);

  [[nodiscard]] double rank(Stage stage) const { return share_.rank(stage); }
  /// Issues at most one operation, so that runs take turns, and says whether it did.
  bool issue(Stage stage);

  /// Stops issuing. The run ends when what is in flight has.
  void fail(std::exception_ptr failure);
  [[nodiscard]] bool ended() const;
  [[nodiscard]] std::exception_ptr take_failure() { return std::move(failure_); }

  /// Notes what each stage is now doing, and returns that.
  PerStage<Activity> observe(double time);
  /// Adds its figures so far.
  void report(JobUsage& usage) const;

 private:
  /// One that is in flight.
  struct Operation {
    Stage stage;
    Index bytes;
    double expected_seconds;
    Meter::Ticket own;
    Meter::Ticket shared;
    std::function<void()> then;
  };

  static Index sum(const auto& counts) { return std::reduce(counts.begin(), counts.end()); }

  bool start_read();
  bool start_h2d();
  bool start_compute();
  bool start_d2h();
  bool start_write();
  bool start_fetching_write();
  std::optional<Flow::Handle> take_store();
  bool start_crate(Stage stage, Flow& flow, std::optional<Flow::BlockHandle> crate);
  void arrive(Flow::Handle parcel);
  void leave(Flow::Handle parcel);

  /// Runs host work on one of the threads of a stage.
  void start(Stage stage, Index bytes, HostWork work, std::function<void()> then);
  [[nodiscard]] bool has_thread(Stage stage) const;
  [[nodiscard]] Index free_buffers(const Arena& buffers) const;
  [[nodiscard]] Lane& lane_for(Stage stage, Lane& ordinary) const;
  /// The completion of an operation issued now. It calls `then` unless the operation failed.
  Completion track(Stage stage, Index bytes, std::function<void()> then);
  void complete(const Operation& operation, Outcome outcome);
  void look_ahead();
  void pause_if_outstaying();
  void announce_segments();
  [[nodiscard]] bool is_ready(const Turn* turn) const;
  [[nodiscard]] PerStage<Activity> activities() const;
  [[nodiscard]] std::optional<Stage> limiting_stage() const;

  const BoundSweep* bound_;
  Account* account_;
  Admission admission_;
  double admitted_at_ = now();
  Route* route_;
  const Line* line_;
  Resources* resources_;
  Dispatch dispatch_;
  const char** fault_;

  Journey* journey_;
  std::unique_ptr<Shelf> shelf_;  // that the run before it filled
  Flow loads_;
  Flow stores_;
  std::deque<Compute> computes_;
  std::deque<SegmentEnd> ends_;
  // By compute queue: its lane in the pool, the lane that it last used, and the steps it has ended.
  std::vector<Lane*> own_lanes_;
  std::vector<Lane*> used_lanes_;
  std::vector<Index> computed_;
  Share share_;
  PerStage<double> expected_seconds_{};  // of its next operation
  std::exception_ptr failure_;

  Meter meter_;
  Index peak_host_bytes_ = 0;
};

}  // namespace headrace
