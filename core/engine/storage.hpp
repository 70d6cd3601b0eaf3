#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/engine/checked_job.hpp"
#include "core/format/scratch.hpp"

namespace headrace {

/// Every array of a job in the making: its inputs, its unpublished outputs and its temporaries.
class Storage {
 public:
  /// Temporaries that need no names stay in memory until they come to so much.
  static constexpr Index kMostInMemory = 2 * kMiB;

  /// `files` are the arrays that the job's destinations have created. Without `scratch`, which
  /// must outlive this, the temporaries end with the process.
  Storage(CheckedJob& job, Destinations::Arrays files, Runner& runner, Scratch* scratch);

  /// Creates a temporary the first time that it is asked for.
  std::shared_ptr<Array> array(const Stored& stored);
  /// Whether the scratch has every temporary that work from this pass on may read.
  [[nodiscard]] bool has_kept_all(std::size_t pass) const;
  /// Those that the pass is the last to need.
  [[nodiscard]] Index spent_bytes(std::size_t pass) const;
  void release_spent(std::size_t pass);

  /// What goes in the report. Throws if an input has changed.
  Conclusion conclude();

 private:
  std::shared_ptr<Array> open(const Stored& stored);
  std::shared_ptr<Array> temporary(std::size_t number, const Layout& seen);

  CheckedJob* job_;
  Destinations::Arrays files_;
  Runner* runner_;
  Scratch* scratch_;
  std::map<std::size_t, Layout> temporaries_;  // as they are first written
  std::map<std::size_t, std::shared_ptr<File>> nameless_;
  Index bytes_in_memory_ = 0;
  std::map<std::pair<Stored::Kind, std::size_t>, std::shared_ptr<Array>> arrays_;
};

}  // namespace headrace
