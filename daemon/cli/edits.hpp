#pragma once

#include <string>
#include <utility>

#include "daemon/cli/arguments.hpp"
#include "proto/failure.hpp"
#include "proto/json.hpp"

/// The flags that replace entries of a job: --set, --input, --output and --each.
namespace headrace::cli {

/// The two sides of a flag's NAME=VALUE. Throws Failure.
std::pair<std::string, std::string> name_and_value(const char* flag, const std::string& text);

/// `job` as it was written, with the flags' entries in it. Throws Failure.
proto::Json edited(proto::Json job, const Arguments& arguments);

/// Whether the failure is about an entry that a flag gave. If so, it is located in that flag.
bool locate_in_edits(proto::Failure& failure, const Arguments& arguments);

/// A path without any ::NAME.
std::string file_of(const std::string& path);

}  // namespace headrace::cli
