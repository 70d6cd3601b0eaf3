#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "proto/json.hpp"

/// Jobs that stand in for another while it is tuned.
namespace headrace::cli {

struct Sample {
  proto::Json job;
  std::int64_t bytes = 0;  // of its inputs
};

/// The job on ever longer beginnings of its inputs, and at last on the whole of them. For each
/// length there are several ways to cut, in order of preference; its expressions may refuse any.
/// `planned` is a worker's answer to `plan`, and `largest` describes its largest input.
std::vector<std::vector<Sample>> samples_of(const proto::Json& job, const proto::Json& planned,
                                            const proto::Json& largest);

/// Hidden folders that take a job's output files, each on the file system of the real ones.
class StandIns {
 public:
  StandIns() = default;
  StandIns(const StandIns&) = delete;
  StandIns& operator=(const StandIns&) = delete;
  ~StandIns();

  /// The same job, writing to them. Throws Failure.
  [[nodiscard]] proto::Json redirected(proto::Json job);
  void empty() const;

 private:
  const std::filesystem::path& folder_in(const std::filesystem::path& parent);

  std::map<std::filesystem::path, std::filesystem::path> folders_;  // by parent
};

}  // namespace headrace::cli
