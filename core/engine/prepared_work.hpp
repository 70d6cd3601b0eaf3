#pragma once

#include <filesystem>
#include <fstream>
#include <memory>
#include <mutex>
#include <optional>

#include "core/engine/engine.hpp"
#include "core/engine/storage.hpp"
#include "core/pipeline/pipeline.hpp"

namespace headrace {

/// Makes the kernel of a task.
using KernelMaker = std::function<std::unique_ptr<Kernel>(const Task&)>;

class PreparedWork final : public Work {
 public:
  /// Kernels compile side by side on `compilers`.
  PreparedWork(std::unique_ptr<const CheckedJob> job, Storage storage, Pipeline& pipeline,
               const KernelMaker& make_kernel, ThreadPool& compilers, std::ofstream trace);
  PreparedWork(const PreparedWork&) = delete;
  PreparedWork& operator=(const PreparedWork&) = delete;
  ~PreparedWork() override;

  [[nodiscard]] const PlanSummary& summary() const override { return job_->summary; }
  void run(std::size_t pass, const std::vector<Index>& segments) override;
  Conclusion finish(std::size_t pass) override;
  void cancel() override;
  [[nodiscard]] JobUsage usage() const override { return pipeline_->usage(account_); }

 private:
  [[nodiscard]] const Pass& pass_at(std::size_t number) const;

  std::unique_ptr<const CheckedJob> job_;
  Storage storage_;
  Pipeline* pipeline_;
  std::map<const Sweep*, BoundSweep> bound_;
  Account account_;
  std::ofstream trace_;
  std::mutex finishing_;
};

}  // namespace headrace
