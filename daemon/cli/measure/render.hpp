#pragma once

#include <string>

#include "proto/json.hpp"

/// Measurements as text for people. Each ends in a newline.
namespace headrace::cli {

std::string render_examination(const proto::Json& found);
std::string render_tuning(const proto::Json& result);
/// What a plan owes to them: its prediction, and any tuning.
std::string render_outlook(const proto::Json& plan);

}  // namespace headrace::cli
