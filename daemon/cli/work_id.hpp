#pragma once

#include <string>

#include "proto/json.hpp"

namespace headrace::cli {

/// The id by which a command finds what the same user's earlier one left of a checked job. It
/// follows from the files that the job writes or, if there are none, from the job.
std::string work_id_of(const proto::Json& job);

}  // namespace headrace::cli
