#pragma once

#include <cstddef>
#include <string>

#include "proto/json.hpp"

/// Results as text for people. Each ends in a newline, unless it is part of a line.
namespace headrace::cli {

/// The values, one a line after its name.
std::string render_values(const proto::Json& report);
/// One value, as Python would print its `tolist()`.
std::string render_value(const proto::Json& report, const std::string& name);
/// The job's state and, once it has run, each stage's time and rate, the overlap and the
/// bottleneck.
std::string render_summary(const proto::Json& report);
/// The state, the time and the values, on one line.
std::string render_brief(const proto::Json& report);
/// Part of a line, no longer than `width`.
std::string render_progress(const proto::Json& report, std::size_t width);

std::string render_jobs(const proto::Json& reports);
std::string render_plan(const proto::Json& plan);
/// An array, or the arrays of a container.
std::string render_file(const proto::Json& description);

}  // namespace headrace::cli
