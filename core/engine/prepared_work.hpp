#pragma once

#include <memory>
#include <mutex>

#include "core/engine/engine.hpp"
#include "core/engine/pouring.hpp"
#include "core/engine/storage.hpp"

namespace headrace {

class PreparedWork final : public Work {
 public:
  /// Creates the job's outputs and temporaries, and compiles its kernels.
  PreparedWork(std::unique_ptr<CheckedJob> job, std::shared_ptr<Runner> runner);

  [[nodiscard]] const PlanSummary& summary() const override { return job_->summary; }
  void run(std::size_t pass, const std::vector<Index>& segments) override;
  Conclusion finish(std::size_t pass) override;
  void cancel() override { runner_->cancel(); }
  [[nodiscard]] JobUsage usage() const override { return runner_->usage(); }

 private:
  [[nodiscard]] const Pass& pass_at(std::size_t number) const;

  std::unique_ptr<CheckedJob> job_;
  std::shared_ptr<Runner> runner_;
  Pouring pouring_;
  Storage storage_;
  std::map<const Sweep*, BoundSweep> bound_;
  std::mutex finishing_;
};

}  // namespace headrace
