#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <memory>
#include <optional>
#include <stop_token>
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
  TransferChoice transfer = TransferChoice::automatic;
  std::optional<int> io_threads;
  std::optional<int> block_size;
  std::optional<std::filesystem::path> scratch;
  /// Without `scratch`, where jobs with no output file keep journals and small temporaries.
  std::optional<std::filesystem::path> checkpoints;
  std::chrono::duration<double> checkpoint_interval{30};  // at the longest
  std::string release;  // of the program; another may give other bits, so it starts work again
  std::vector<std::filesystem::path> roots;          // none allows every path
  std::vector<std::filesystem::path> private_paths;  // that no job may use
  std::optional<mode_t> output_mode;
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
  int io_threads = 0;  // that read, and as many that write
  int devices = 1;     // of its back end, on this host
};

/// How a worker comes to a piece of work.
struct Approach {
  std::optional<std::filesystem::path> trace;  // is written when the Work is destroyed
  bool joins = false;  // to run segments of divisible passes, beside the worker that prepared it
  std::stop_token stop;
};

/// A prepared job. Calls block, throw Error, and may come from any thread. Destroying it leaves its
/// files, which other workers may share: `Engine::discard` removes them.
class Work {
 public:
  virtual ~Work() = default;

  [[nodiscard]] virtual const PlanSummary& summary() const = 0;
  /// Segments may come in any order and more than once, unless the job uses pipes. It checkpoints
  /// them in the background, and skips those that were done when it was prepared.
  virtual void run(std::size_t pass, const std::vector<Index>& segments) = 0;
  /// Merges the states that all the pass's segments left. After the last pass it also publishes
  /// the outputs, and returns what goes in the report.
  virtual Conclusion finish(std::size_t pass) = 0;
  /// Makes calls now and later throw ErrorKind::cancelled, unless publishing has begun.
  virtual void cancel() = 0;
  /// Saves what has been done since the last checkpoint. Says whether there is any to resume.
  virtual bool checkpoint() { return false; }
  /// Whether destroying it may wait for a disk, and nothing needs to wait for that.
  [[nodiscard]] virtual bool may_be_slow_to_end() const { return false; }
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
  /// Plans the job, compiles its kernels and creates its hidden files, or goes on from those of the
  /// same `id`, which is letters, digits and dashes. One that begins with "run-" is a local run's.
  std::shared_ptr<Work> prepare(const std::string& id, const Job& job,
                                const Approach& approach = {});
  /// Removes the hidden files of this id, whichever worker made them, unless they are those of a
  /// local run that still holds them.
  void discard(const std::string& id, const Job& job) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace headrace
