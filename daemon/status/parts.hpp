#pragma once

#include <string>
#include <string_view>

#include "daemon/status/markup.hpp"
#include "daemon/status/pages.hpp"

/// What the pages have in common.
namespace headrace::status {

/// A whole page. Its script fetches it again each second while it `is_live`, and replaces those
/// `sections` that have changed, which it knows by their ids.
std::string document(std::string_view title, const Reader* reader, const Markup& sections,
                     bool is_live);

/// A report's, a job's or an error's entry: text as it is, and anything else as JSON.
std::string text_of(const proto::Json& value);
/// Jobs have no names, so this is "scan.h5 → norm.zarr, peak".
std::string title_of(const JobView& job);

Markup state_badge(const proto::Json& report);
Markup progress_bar(const proto::Json& report);
Markup moment(double seconds_since_1970);

}  // namespace headrace::status
