#pragma once

#include <memory>
#include <mutex>

#include "core/engine/checkpointer.hpp"
#include "core/engine/engine.hpp"
#include "core/engine/pouring.hpp"
#include "core/engine/storage.hpp"
#include "core/engine/turns.hpp"

namespace headrace {

/// What a piece of work keeps against a crash, and what it had kept before.
struct Keeping {
  std::shared_ptr<Journal> journal;  // if any, it gets a receipt before outputs are published
  std::unique_ptr<Scratch> scratch;  // if any, the journal also gets checkpoints
  std::unique_ptr<Turns> turns;      // if other machines share these
  Checkpointer::Seconds interval{};
  History history;
  bool is_local = false;
  bool joins = false;  // another worker has prepared the work, and will finish its passes
};

class PreparedWork final : public Work {
 public:
  /// Creates the job's outputs and temporaries, or takes up those of its history, and compiles its
  /// kernels. Throws Unusable if what the history speaks of is gone.
  PreparedWork(std::unique_ptr<CheckedJob> job, std::shared_ptr<Runner> runner,
               Keeping keeping = {});

  [[nodiscard]] const PlanSummary& summary() const override { return job_->summary; }
  void run(std::size_t pass, const std::vector<Index>& segments) override;
  Conclusion finish(std::size_t pass) override;
  void cancel() override { runner_->cancel(); }
  bool checkpoint() override;
  [[nodiscard]] bool may_be_slow_to_end() const override {
    return checkpointer_ && !keeping_.is_local;
  }
  [[nodiscard]] JobUsage usage() const override { return runner_->usage(); }

 private:
  [[nodiscard]] const std::vector<Pass>& passes() const { return job_->planned.plan.passes; }
  [[nodiscard]] const Pass& pass_at(std::size_t number) const;
  [[nodiscard]] Destinations::Arrays open_outputs();
  void take_up();
  void bind();
  void run(const Sweep& sweep, const std::vector<Index>& segments);
  void save(const Progress& progress);
  void review_what_others_read() const;
  Conclusion publish();

  std::unique_ptr<CheckedJob> job_;
  std::shared_ptr<Runner> runner_;
  Keeping keeping_;
  Pouring pouring_;
  Storage storage_;
  std::map<const Sweep*, BoundSweep> bound_;
  std::mutex finishing_;
  std::optional<Conclusion> conclusion_;  // once all is published
  std::atomic<Index> own_segments_ = 0;   // of all passes, those that this process has run
  std::atomic<bool> has_saved_ = false;
  std::optional<Checkpointer> checkpointer_;  // last, as its thread uses the rest
};

}  // namespace headrace
