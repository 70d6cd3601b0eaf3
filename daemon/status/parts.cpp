#include "daemon/status/parts.hpp"

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <vector>

#include "daemon/status/figures.hpp"
#include "proto/defaults.hpp"
#include "proto/text.hpp"

namespace headrace::status {
namespace {

using proto::Json;

/// The last part of each file's path, or else its name in the job.
std::string names_in(const Json& files) {
  constexpr std::size_t kLongest = 60;
  std::vector<std::string> names;
  for (const auto& [name, file] : files.items()) {
    const bool has_path = file.contains("path") && file["path"].is_string();
    const std::string path = has_path ? file["path"].get<std::string>() : "";
    std::string last = std::filesystem::path(path.substr(0, path.find("::"))).filename();
    if (last.empty()) last = name;
    if (std::ranges::find(names, last) == names.end()) names.push_back(std::move(last));
  }
  return proto::shortened(fmt::to_string(fmt::join(names, ", ")), kLongest);
}

/// At the pace of this attempt, once it has shown one.
std::string time_left(const Json& report) {
  const double done = report.at("progress");
  const double seconds = report.at("seconds");
  const double tiles = report.at("tiles");
  const double fresh_tiles = tiles - report.at("resumed_tiles").get<double>();
  if (seconds < 1 || fresh_tiles < 1 || done <= 0 || done >= 1) return "";
  return duration(seconds / fresh_tiles * (tiles / done - tiles)) + " left";
}

}  // namespace

std::string document(std::string_view title, const Reader* reader, const Markup& sections,
                     bool is_live) {
  Markup account;
  if (reader) {
    account = Markup(R"(<span>{} · {}</span> <button id="sign-out">Sign out</button>)",
                     reader->name, reader->sees_all ? "everyone's jobs" : "your jobs");
  }
  return Markup(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{} · Headrace</title>
<link rel="icon" href="icon.svg">
<link rel="stylesheet" href="status.css">
<script src="status.js" defer></script>
</head>
<body>
<header>
<a class="brand" href="./"><img src="icon.svg" alt="" width="22" height="22">Headrace</a>
<span class="faint">{}</span>
<span id="trouble" role="alert"></span>
<div id="account">{}</div>
</header>
<main data-live="{}">{}</main>
</body>
</html>
)",
                title, proto::kVersion, account, is_live, sections)
      .text();
}

// The field has no name, so no submission of the form could put the token in an address.
std::string sign_in_page(std::string_view complaint) {
  return document("Sign in", nullptr,
                  Markup(R"(<section id="sign-in" class="card narrow">
<h1>Sign in</h1>
<form>
<label for="token">Your token for this daemon</label>
<input id="token" type="password" autocomplete="off" required>
<button>Sign in</button>
</form>
<p class="error" role="alert">{}</p>
<p class="faint">It is the one that <code>headrace submit</code> uses. This tab keeps it until it is closed.</p>
<noscript><p class="error">This page needs JavaScript.</p></noscript>
</section>)",
                         complaint),
                  false);
}

std::string notice_page(std::string_view heading, std::string_view text) {
  return document(
      heading, nullptr,
      Markup(R"(<section id="notice" class="card narrow"><h1>{}</h1><p>{}</p></section>)", heading,
             text),
      false);
}

std::string text_of(const Json& value) {
  if (value.is_null()) return kNothing;
  return value.is_string() ? value.get<std::string>() : proto::to_text(value);
}

std::string title_of(const JobView& job) {
  if (job.job.is_null()) {
    const Json& outputs = job.report.at("outputs");
    return outputs.empty() ? "A job" : names_in(outputs);
  }
  const std::string inputs = names_in(job.job.at("inputs"));
  return (inputs.empty() ? "" : inputs + " → ") + names_in(job.job.at("outputs"));
}

Markup state_badge(const Json& report) {
  return Markup(R"(<span class="state {0}">{0}</span>)", text_of(report.at("state")));
}

Markup progress_bar(const Json& report) {
  const Json& done = report.at("progress");
  if (done.is_null()) {
    return Markup(R"(<span class="progress">{} so far</span>)",
                  counted(report.at("tiles"), "tile", "tiles"));
  }
  return Markup(
      R"(<span class="progress"><progress value="{:.4f}"></progress> {}<small>{}</small></span>)",
      done.get<double>(), percent(done), time_left(report));
}

Markup moment(double seconds_since_1970) {
  const std::tm time = fmt::gmtime(static_cast<std::time_t>(seconds_since_1970));
  return Markup(R"(<time datetime="{0}T{1}Z">{0} {1} UTC</time>)", fmt::format("{:%F}", time),
                fmt::format("{:%T}", time));
}

}  // namespace headrace::status
