#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/engine/job.hpp"
#include "core/engine/summary.hpp"
#include "core/format/description.hpp"
#include "core/pipeline/usage.hpp"

namespace headrace {

class Catalog;

struct EngineSettings {
  std::string device = "auto";  // or "cpu", "cuda", "cuda:N"
  std::optional<Index> device_memory;
  std::optional<Index> host_memory;
  std::optional<Index> chunk;
  int buffers = 3;
  std::optional<int> streams;
  Precision precision = Precision::exact;
  std::optional<std::filesystem::path> scratch;
  std::vector<std::filesystem::path> roots;  // none allows every path
  /// The descriptor of the command's own. Without one, the standard streams are refused.
  std::optional<int> standard_output;
  bool shared = false;     // jobs run side by side, so plans leave an eighth for small ones
  bool plan_only = false;  // take no memory and start no threads; `prepare` is refused
};

struct DeviceSummary {
  std::string name;         // "cpu" or "cuda:0"
  std::string description;  // the model, or why `auto` took the CPU
  Index device_budget = 0;
  Index host_budget = 0;
  int streams = 0;
};

/// A prepared job. Calls block, throw Error, and may come from any thread. Destroying it leaves its
/// files, which other workers may share: `Engine::discard` removes them.
class Work {
 public:
  virtual ~Work() = default;

  [[nodiscard]] virtual const PlanSummary& summary() const = 0;
  /// Segments may come in any order, more than once, and on several workers, unless the job uses
  /// pipes.
  virtual void run(std::size_t pass, const std::vector<Index>& segments) = 0;
  /// Merges the states that all the pass's segments left. After the last pass it also publishes
  /// the outputs, removes the temporaries and returns what goes in the report.
  virtual Conclusion finish(std::size_t pass) = 0;
  /// Makes calls now and later throw ErrorKind::cancelled, unless publishing has begun.
  virtual void cancel() = 0;
  [[nodiscard]] virtual JobUsage usage() const = 0;
};

/// Runs jobs on one device. Calls throw Error, and may come from any thread.
class Engine {
 public:
  Engine(const EngineSettings& settings, const Catalog& catalog);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();  // every Work must have gone

  [[nodiscard]] const DeviceSummary& device() const;
  [[nodiscard]] DeviceUsage usage() const;

  [[nodiscard]] std::variant<FileDescription, Listing> describe(const InputSpec& file) const;
  /// Makes every check that `prepare` makes, and creates nothing.
  [[nodiscard]] PlanSummary plan(const Job& job) const;
  /// Plans the job, compiles its kernels and creates its temporaries, or joins those of the same
  /// `id`, which is letters, digits and dashes. `trace` is written when the Work is destroyed.
  std::shared_ptr<Work> prepare(const std::string& id, const Job& job,
                                const std::optional<std::filesystem::path>& trace = {});
  /// Removes whatever work of this id has left unpublished, on any worker, living or dead.
  void discard(const std::string& id, const Job& job) const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace
