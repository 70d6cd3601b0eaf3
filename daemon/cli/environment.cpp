#include "daemon/cli/environment.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <sstream>

#include "daemon/cli/job_source.hpp"
#include "daemon/server/config.hpp"
#include "daemon/server/token.hpp"
#include "proto/settings.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

namespace rules = proto::rules;
using proto::Failure;
using proto::Json;

constexpr std::string_view kPrefix = "HEADRACE_";
constexpr std::array kOtherNames{"CA_FILE", "CONFIG", "SERVER", "TLS", "TOKEN"};

std::string upper_case(std::string_view key) {
  std::string name(key);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::toupper(c); });
  return name;
}

std::string name_for(std::string_view key) { return std::string(kPrefix) + upper_case(key); }

/// As in PATH.
Json split_at_colons(const std::string& text) {
  Json parts = Json::array();
  std::istringstream stream(text);
  for (std::string part; std::getline(stream, part, ':');) {
    if (!part.empty()) parts.push_back(part);
  }
  return parts;
}

}  // namespace

std::optional<std::string> variable_for(std::string_view key) {
  const char* const text = secure_getenv(name_for(key).c_str());
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

Json checked_variables(const rules::Keys& keys) {
  Json settings = Json::object();
  for (const rules::Key& key : keys) {
    const std::optional<std::string> text = variable_for(key.name);
    if (!text) continue;
    try {
      settings[key.name] = key.rule(key.name == "roots" ? split_at_colons(*text) : Json(*text));
    } catch (const Failure& failure) {
      throw Failure(failure.kind, "{}: {}", name_for(key.name), failure.message);
    }
  }
  return settings;
}

std::vector<std::string> misspelt_variables(const rules::Keys& keys) {
  std::vector<std::string> known(kOtherNames.begin(), kOtherNames.end());
  for (const rules::Key& key : keys) known.push_back(upper_case(key.name));
  std::vector<std::string> warnings;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with(kPrefix)) continue;
    const std::string_view name = text.substr(kPrefix.size(), text.find('=') - kPrefix.size());
    if (const auto meant = proto::nearest(name, known); meant && *meant != name) {
      warnings.push_back(
          fmt::format("{0}{1} is ignored; did you mean {0}{2}?", kPrefix, name, *meant));
    }
  }
  return warnings;
}

std::optional<std::string> config_file(const Arguments& arguments) {
  return arguments.config ? arguments.config : variable_for("config");
}

Json daemon_overrides(const Arguments& arguments) {
  const std::filesystem::path here = std::filesystem::current_path();
  const rules::Keys keys = server::config_keys(here);
  Json settings = checked_variables(keys);
  settings.update(checked_flags(arguments, keys));
  if (!arguments.roots.empty())
    settings["roots"] = rules::list_of(rules::path(here))(arguments.roots);
  return settings;
}

Json daemon_settings(const Arguments& arguments) {
  const std::optional<std::string> file = config_file(arguments);
  Json settings = file ? server::read_config(*file) : Json::object();
  settings.update(daemon_overrides(arguments));
  return settings;
}

Json engine_settings(Json& job, const Arguments& arguments) {
  const rules::Keys keys = proto::engine_keys(std::filesystem::current_path());
  const Json flags = checked_flags(arguments, keys);
  Json settings = checked_variables(keys);
  settings.update(flags);
  Json& options = job["options"];
  for (const rules::Key& key : proto::tuning_keys()) {
    if (flags.contains(key.name)) options.erase(key.name);
    if (options.contains(key.name)) settings[key.name] = options[key.name];
  }
  return settings;
}

std::filesystem::path state_in(const Json& settings) {
  return settings.contains("state") ? std::filesystem::path(settings["state"].get<std::string>())
                                    : server::default_state_folder();
}

}  // namespace headrace::cli
