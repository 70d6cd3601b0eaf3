#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/cli/job_source.hpp"

namespace headrace::cli {

/// One of the jobs that --each makes.
struct Member {
  std::string match;  // absolute, with any ::NAME
  proto::Json job;
  std::optional<std::string> trace;

  /// The match, from the working directory, and fit for a terminal.
  [[nodiscard]] std::string label() const;
};

enum class Pace : std::uint8_t { in_turn, at_once };

/// A job for each match of the input that --each names, with {stem} filled in. Throws Failure if
/// nothing matches, or if one job would write what another writes or is made for.
std::vector<Member> members_of(const proto::Json& job, const Arguments& arguments, Pace pace);

}  // namespace headrace::cli
