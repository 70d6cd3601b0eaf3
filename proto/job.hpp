#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "proto/failure.hpp"
#include "proto/file_rules.hpp"
#include "proto/json.hpp"

namespace headrace::proto {

/// The output that has no file, and whose value goes in the report.
inline constexpr const char* kInReport = "-";

/// Checks a job's form, and returns it with all four sections, every file as a mapping with an
/// absolute path, every expression as text, and every size in bytes. Throws Failure.
/// Relative paths are joined to `folder`, or refused if that is empty.
Json checked_job(const Json& job, const std::filesystem::path& folder = {});

/// How a job ends that has run for all of its `timeout`.
Failure timed_out(double seconds);

/// The expression that text, a number, a bool or a list of them stands for.
std::optional<std::string> expression_text(const Json& value);

}  // namespace headrace::proto
