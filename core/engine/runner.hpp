#pragma once

#include <atomic>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/engine/piped_input.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/stream/pumps.hpp"

namespace headrace {

/// What a job uses while it runs: its standing with the pipeline, and the threads and memory of its
/// pipes.
class Runner {
 public:
  struct Means {
    Pipeline* pipeline;
    std::function<std::unique_ptr<Kernel>(const Task&)> make_kernel;
    ThreadPool* compilers;
    const Files* files;
    std::filesystem::path scratch_folder;
    std::string work_id;
    Priority priority;
    Transport transport;
  };
  using Arrays = std::function<std::shared_ptr<Array>(const Stored&)>;

  /// `trace` is written at its end. The pipes that are `collected` are read before the first run.
  Runner(Means means, std::vector<PipedInput> collected, std::ofstream trace);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  [[nodiscard]] const Means& means() const { return means_; }
  [[nodiscard]] Bell& bell() { return bell_; }

  /// Their kernels compile side by side.
  [[nodiscard]] std::vector<BoundSweep> bind(const std::vector<const Sweep*>& sweeps,
                                             const Arrays& arrays) const;
  void collect();
  void run(const BoundSweep& bound, const std::vector<Index>& segments,
           std::optional<Leg> leg = {});
  void cancel();
  void check_not_cancelled() const { means_.pipeline->check_not_cancelled(account_); }
  [[nodiscard]] JobUsage usage() const;

  /// Gives a ring memory: of the host budget if that has room now, or else a temporary file's.
  void place(Ring& ring, Index head, Index capacity);
  /// A temporary that goes when it is closed.
  [[nodiscard]] std::shared_ptr<File> nameless_file();
  /// The drain of the pipe that takes an output. It starts when it is first asked for.
  Drain& drain_for(const std::string& output, const Pipe& pipe);

 private:
  Means means_;
  std::vector<PipedInput> collected_;
  Account account_;
  std::ofstream trace_;
  std::atomic<Index> lent_bytes_ = 0;
  Index nameless_files_ = 0;
  Bell bell_;
  std::map<std::string, Drain> drains_;
};

}  // namespace headrace
