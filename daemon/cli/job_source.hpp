#pragma once

#include <functional>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "daemon/cli/arguments.hpp"
#include "proto/failure.hpp"
#include "proto/rules.hpp"

/// Turns the command line into checked jobs and settings. All throw Failure.
namespace headrace::cli {

inline constexpr const char* kResultName = "result";
/// In a path, stands for the name of what --each has matched, without its extension.
inline constexpr const char* kStemField = "{stem}";

struct JobSource {
  proto::Json job;
  /// Finds where the user wrote what a failure is about.
  std::function<void(proto::Failure&)> locate;
};

/// With the entries that flags replace. The arguments must outlive it.
JobSource job_from_file(const Arguments& arguments);
JobSource job_from_expression(const Arguments& arguments);

/// A path, or as in a job, a list or a mapping: "{path: a.raw, dtype: uint16, shape: [-1]}".
proto::Json file_argument(const std::string& text);

/// That of --trace, made absolute.
std::optional<std::string> trace_path(const Arguments& arguments);

/// The flags that stand for `keys`.
proto::Json checked_flags(const Arguments& arguments, const proto::rules::Keys& keys);

}  // namespace headrace::cli
