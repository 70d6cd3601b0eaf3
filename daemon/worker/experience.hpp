#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <nlohmann/json.hpp>

#include "core/engine/engine.hpp"
#include "proto/json.hpp"

namespace headrace::worker {

/// Brings to jobs what `doctor` and `tune` have stored for this device, and reads it again whenever
/// it has changed. Calls may come from any thread.
class Experience {
 public:
  /// `settings` are those of `start`, where `measurements` is the file, if there is to be any.
  Experience(proto::Json settings, const DeviceSummary& device);

  /// Decodes a checked job, and gives it a Tuner.
  Job job_from(const proto::Json& written);
  /// Adds the tuning, the prediction and any warning to the encoded form of a plan.
  void annotate(const PlanSummary& plan, proto::Json& encoded);
  /// What `tune` needs to know of a job, if the setting `profiles` asks for that.
  void add_profile(const PlanSummary& plan, proto::Json& answer) const;

 private:
  struct Snapshot;

  std::shared_ptr<const Snapshot> current();

  proto::Json settings_;
  proto::Json circumstances_;
  std::filesystem::path file_;
  bool profiles_;
  std::mutex mutex_;
  std::shared_ptr<const Snapshot> snapshot_;
};

}  // namespace headrace::worker
