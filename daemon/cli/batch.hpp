#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/cli/each.hpp"
#include "daemon/cli/existing.hpp"

namespace headrace::cli {

/// How one job of a batch has fared.
struct Ending {
  proto::Json result;  // for --json: a report, a plan or an id
  std::string text;    // for standard output otherwise
  Exit exit = Exit::done;
  std::optional<proto::Failure> failure;
};

/// The jobs of --each, and what has become of them.
class Batch {
 public:
  /// Throws Failure, as `members_of` does.
  Batch(const JobSource& source, const Arguments& arguments, Pace pace);

  /// With --skip-existing, passes over the jobs that are done.
  void skip_done(const Planner& plan);
  /// Takes each job that is neither skipped nor failed a step further. A Failure that `step` throws
  /// ends that job alone, unless it is an interruption or the daemon's absence.
  void advance(const std::function<Ending(const Member&, const proto::Json& so_far)>& step);
  /// Prints the tally, and the one JSON value.
  [[nodiscard]] Exit conclude() const;

 private:
  struct Entry {
    Member member;
    proto::Json result;  // null until its first step
    Exit exit = Exit::done;
    bool is_skipped = false;
  };

  void record(Entry& entry, Ending ending);

  const JobSource* source_;
  const Arguments* arguments_;
  std::vector<Entry> entries_;
  std::optional<proto::Failure> first_failure_;
  bool is_stopped_ = false;
};

/// For a command with one job: whether --skip-existing passes over it, which it then says.
bool skips(const proto::Json& job, const Arguments& arguments, const Planner& plan);

}  // namespace headrace::cli
