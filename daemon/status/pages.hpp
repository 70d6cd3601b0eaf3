#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "daemon/status/view.hpp"

/// The status page's documents. Their links are relative, so a proxy may put them anywhere.
namespace headrace::status {

/// Whom a page is for.
struct Reader {
  std::string name;
  bool sees_all = false;
};

std::string overview_page(const Overview& overview, const Reader& reader);
/// Only the jobs that have ended.
std::string history_page(const Overview& overview, const Reader& reader);
std::string job_page(const JobView& job, const Reader& reader);
/// Asks for the token, with which its script then fetches the same address again.
std::string sign_in_page(std::string_view complaint);
std::string notice_page(std::string_view heading, std::string_view text);

struct Asset {
  std::string_view path;
  std::string_view content_type;
  std::string_view text;
};

/// The files of the folder `assets`, which are compiled in.
std::optional<Asset> asset_at(std::string_view path);

}  // namespace headrace::status
