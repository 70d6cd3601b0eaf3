#include "daemon/cli/existing.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <nlohmann/json.hpp>
#include <regex>

#include "daemon/cli/edits.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
using proto::Json;

/// Not a pipe, nor an empty file or folder: those are made before anything is written to them.
bool is_there(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  return (fs::is_regular_file(status) || fs::is_directory(status)) && !fs::is_empty(path, error);
}

proto::Answer plan_output(Json job, const std::string& name, bool overwrite, const Planner& plan) {
  job["outputs"] = Json{{name, job["outputs"][name]}};
  job["options"]["overwrite"] = overwrite;
  return plan(job);
}

bool exists(const Json& job, const std::string& name, const Planner& plan) {
  static const std::regex kSeries(R"((.*)(\{(?:(?:0?:(?:0\d{1,3})?d?))?\})(.*))");
  const std::string path = job.at("outputs").at(name).at("path");
  const fs::path file = file_of(path);
  const std::string file_name = file.filename();

  if (std::smatch parts; std::regex_match(file_name, parts, kSeries)) {
    const auto has = [&](std::int64_t number) {
      const std::string digits = fmt::format(fmt::runtime(parts.str(2)), number);
      return is_there(file.parent_path() / (parts.str(1) + digits + parts.str(3)));
    };
    if (!has(0)) return false;
    const proto::Answer planned = plan_output(job, name, true, plan);
    if (planned.failure) return false;
    std::int64_t left = planned.result.at("arrays").at(name).at("shape").at(0);
    while (left > 0 && has(left - 1)) --left;
    return left == 0;
  }
  if (path == "/dev/stdout") return false;  // even where that is a file
  if (is_there(path)) return true;
  // Only a worker looks into a container. The array is there if writing it needs `overwrite`.
  return is_there(file) && plan_output(job, name, false, plan).failure &&
         !plan_output(job, name, true, plan).failure;
}

}  // namespace

bool is_done(const Json& job, const Planner& plan) {
  bool has_file = false;
  for (const auto& [name, output] : job.at("outputs").items()) {
    if (!output.is_object()) continue;
    if (!exists(job, name, plan)) return false;
    has_file = true;
  }
  return has_file;
}

}  // namespace headrace::cli
