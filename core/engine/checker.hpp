#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/device/device.hpp"
#include "core/engine/endless_job.hpp"
#include "core/engine/engine.hpp"
#include "core/pipeline/sizing.hpp"

namespace headrace {

/// Checks and plans jobs under one engine's settings, and creates nothing.
class Checker {
 public:
  Checker(const EngineSettings& settings, const Catalog& catalog, const DeviceTraits& device);

  [[nodiscard]] const EngineSettings& settings() const { return *settings_; }
  [[nodiscard]] const DeviceSummary& device() const { return device_; }
  [[nodiscard]] const Staging& staging() const { return staging_; }
  /// Those of this engine.
  [[nodiscard]] Budgets budgets() const;
  [[nodiscard]] Conditions conditions(const Job& job, const Files& files, const Budgets& budgets,
                                      const std::string& work_id) const;

  [[nodiscard]] Transport transport(const Job& job) const {
    return {job.options.transfer.value_or(settings_->transfer), job.options.io_threads};
  }
  [[nodiscard]] std::optional<int> block_size(const Job& job) const {
    return job.options.block_size ? job.options.block_size : settings_->block_size;
  }
  [[nodiscard]] Precision precision(const Job& job) const {
    return job.options.precision.value_or(settings_->precision);
  }

  /// These throw if the job does not fit this engine, whatever budgets it is planned under.
  [[nodiscard]] std::unique_ptr<CheckedJob> check(const Job& job, std::vector<Input> inputs,
                                                  const Conditions& conditions) const;
  [[nodiscard]] std::unique_ptr<EndlessJob> check_endless(const Job& job, const OpenInputs& inputs,
                                                          const Conditions& conditions) const;

  /// Equal for two checks of one job only if their passes store the same in the same places.
  [[nodiscard]] std::uint64_t digest(const CheckedJob& job) const;
  /// Devices of one kind give the same bits.
  [[nodiscard]] std::string device_kind() const;

 private:
  [[nodiscard]] Index usable_bytes() const;
  void complete(PlanSummary& plan, const Job& job, const std::vector<const Sweep*>& sweeps,
                Index ring_bytes) const;
  [[nodiscard]] Index coding_bytes_for(const std::vector<const Sweep*>& sweeps) const;

  const EngineSettings* settings_;
  const Catalog* catalog_;
  double operations_per_second_;
  DeviceSummary device_;
  Staging staging_;
};

}  // namespace headrace
