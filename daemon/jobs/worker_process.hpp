#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "daemon/io/descriptor.hpp"

namespace headrace::jobs {

/// A `headrace-worker`, from the folder of this program. Destroying it kills it if it still runs.
class WorkerProcess {
 public:
  /// Where the worker finds `standard_output`. Its own goes to standard error.
  static constexpr int kStandardOutput = 4;

  struct Options {
    std::optional<int> standard_output;
    int standard_error = STDERR_FILENO;
    std::optional<int> lock;  // a descriptor that it only keeps open
    std::vector<int> cores;   // none means all of ours
  };

  /// Throws Failure.
  explicit WorkerProcess(const Options& options);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// This program's end of the socket pair.
  [[nodiscard]] io::Descriptor take_socket() { return std::move(socket_); }
  void kill() const;
  /// How it ended, as in "died of signal 9 (Killed)", or nothing while it runs.
  [[nodiscard]] std::optional<std::string> ending();

 private:
  bool has_ended();

  io::Descriptor socket_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

}  // namespace headrace::jobs
