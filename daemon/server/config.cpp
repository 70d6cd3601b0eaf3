#include "daemon/server/config.hpp"

#include <sys/stat.h>

#include <charconv>
#include <string_view>

#include "daemon/jobs/pool_limits.hpp"
#include "daemon/server/token.hpp"
#include "proto/defaults.hpp"
#include "proto/document.hpp"
#include "proto/measurements.hpp"
#include "proto/scalar.hpp"
#include "proto/settings.hpp"

namespace headrace::server {
namespace {

namespace fs = std::filesystem;
namespace rules = proto::rules;
using proto::Json;

constexpr int kMostRunningJobs = 256;
constexpr int kMostAttempts = 100;
constexpr int kSmallestMessageLimit = 1024;
constexpr int kLargestMessageLimit = 16 << 20;
constexpr double kShortestTime = 0.1;
constexpr double kMinute = 60;
constexpr double kDay = 86'400;

/// The group may always change and delete an output. Others get what the umask leaves them.
std::string default_output_mode() {
  // Read once, before there are threads: only setting the umask tells what it was.
  static const mode_t kMask = [] {
    const mode_t found = ::umask(0);
    ::umask(found);
    return found;
  }();
  return fmt::format("{:04o}", 0660U | (0006U & ~kMask));
}

Json defaults() {
  return {{"listen", proto::kDefaultListen},
          {"http", proto::kDefaultHttp},
          {"allow_plaintext", false},
          {"output_mode", default_output_mode()},
          {"log_format", "text"},
          {"log_level", "info"},
          {"history", 7 * kDay},
          {"max_attempts", 5},
          {"max_queued_jobs", 100'000},
          {"max_running_jobs", jobs::PoolLimits{}.places},
          {"max_connections", 4096},
          {"max_message_size", proto::kMaxDocumentBytes},
          {"idle_timeout", 10 * kMinute},
          {"worker_idle_timeout", 10 * kMinute},
          {"worker_timeout", 10 * kMinute}};
}

rules::Rule roots(const fs::path& folder) {
  return [folders = rules::list_of(rules::path(folder))](const Json& value) {
    // To the engine, no roots would mean every path.
    if (value == Json::array()) rules::refuse("at least one folder", nullptr);
    return folders(value);
  };
}

Json message_size(const Json& value) {
  Json bytes = rules::size(kSmallestMessageLimit)(value);
  if (bytes > kLargestMessageLimit) rules::refuse("a size of 16 MiB or less", value);
  return bytes;
}

/// Always octal, as chmod reads it.
unsigned permission_bits(const Json& value) {
  constexpr unsigned kAll = 0777;
  constexpr unsigned kOwnersReadAndWrite = 0600;
  const std::string text = proto::spelling(value);
  const std::string_view digits = std::string_view(text).substr(text.starts_with("0o") ? 2 : 0);
  unsigned bits = 0;
  const auto [rest, error] = std::from_chars(digits.begin(), digits.end(), bits, 8);
  if (error != std::errc{} || rest != digits.end() || bits > kAll) {
    rules::refuse("permissions in octal, such as 0660", value);
  }
  if ((bits & kOwnersReadAndWrite) != kOwnersReadAndWrite) {
    rules::refuse("permissions that let the owner read and write", value);
  }
  return bits;
}

Json file_mode(const Json& value) { return fmt::format("{:04o}", permission_bits(value)); }

TimeLimit time_limit(const Json& seconds) {
  if (!seconds.is_number()) return std::nullopt;
  return std::chrono::round<std::chrono::milliseconds>(std::chrono::duration<double>(seconds));
}

/// The keys that are read only at the start.
rules::Keys fixed_keys(const fs::path& folder) {
  rules::Keys keys = proto::engine_keys(folder);
  keys.insert(keys.begin(), {{"listen", rules::text},
                             {"http", rules::text},
                             {"state", rules::path(folder)},
                             {"token_file", rules::path(folder)},
                             {"roots", roots(folder)},
                             {"tls_certificate", rules::path(folder)},
                             {"tls_key", rules::path(folder)},
                             {"allow_plaintext", rules::boolean},
                             {"output_mode", file_mode},
                             {"checkpoint_interval", rules::duration(0)}});
  return keys;
}

Json settings_for_workers(const Json& settings) {
  const fs::path state = settings.at("state").get<std::string>();
  Json worker{{"shared", true},
              {"roots", settings.at("roots")},
              {"checkpoints", state / "work"},
              {"measurements", proto::Measurements::file_in(state)}};
  const auto pass_on = [&](const std::string& key) {
    if (settings.contains(key)) worker[key] = settings[key];
  };
  for (const rules::Key& key : proto::engine_keys({})) pass_on(key.name);
  pass_on("checkpoint_interval");
  worker["output_mode"] = permission_bits(settings.at("output_mode"));
  for (const char* key : {"state", "config", "token_file", "tls_certificate", "tls_key"}) {
    if (settings.contains(key)) worker["private"].push_back(settings[key]);  // out of jobs' reach
  }
  return worker;
}

}  // namespace

Config Config::from(const Json& given) {
  Json all = defaults();
  all.update(given);
  if (!all.contains("state")) all["state"] = default_state_folder();
  if (!all.contains("roots")) all["roots"] = Json::array({fs::current_path()});
  if (all.contains("tls_certificate") != all.contains("tls_key")) {
    throw proto::Failure(proto::kind::kInvalid, "TLS needs both tls_certificate and tls_key");
  }

  Config config;
  all.at("listen").get_to(config.listen);
  all.at("http").get_to(config.http);
  all.at("state").get_to(config.state);
  config.token_file = all.value("token_file", "");
  config.tls_certificate = all.value("tls_certificate", "");
  config.tls_key = all.value("tls_key", "");
  all.at("allow_plaintext").get_to(config.allow_plaintext);
  all.at("log_format").get_to(config.log_format);
  all.at("log_level").get_to(config.log_level);
  config.history = time_limit(all.at("history"));
  all.at("max_attempts").get_to(config.max_attempts);
  all.at("max_queued_jobs").get_to(config.max_queued_jobs);
  all.at("max_running_jobs").get_to(config.max_running_jobs);
  all.at("max_connections").get_to(config.max_connections);
  all.at("max_message_size").get_to(config.max_message_size);
  config.idle_timeout = time_limit(all.at("idle_timeout"));
  config.worker_idle_timeout = time_limit(all.at("worker_idle_timeout"));
  config.worker_timeout = time_limit(all.at("worker_timeout"));
  config.worker_settings = settings_for_workers(all);
  config.settings = std::move(all);
  return config;
}

std::vector<std::string> Config::fixed_changes(const Config& next) const {
  std::vector<std::string> changed;
  for (const rules::Key& key : fixed_keys({})) {
    if (settings.value(key.name, Json()) != next.settings.value(key.name, Json())) {
      changed.push_back(key.name);
    }
  }
  return changed;
}

Config Config::reloaded(const Config& next) const {
  Json merged = next.settings;
  for (const std::string& key : fixed_changes(next)) {
    merged.erase(key);
    if (settings.contains(key)) merged[key] = settings[key];
  }
  return from(merged);
}

rules::Keys config_keys(const fs::path& folder) {
  const rules::Rule timeout = rules::or_never(rules::duration(kShortestTime));
  rules::Keys keys = fixed_keys(folder);
  keys.insert(keys.end(), {{"log_format", rules::one_of({"text", "json"})},
                           {"log_level", rules::one_of({"debug", "info", "warning", "error"})},
                           {"history", timeout},
                           {"max_attempts", rules::integer(1, kMostAttempts)},
                           {"max_queued_jobs", rules::integer(1)},
                           {"max_running_jobs", rules::integer(1, kMostRunningJobs)},
                           {"max_connections", rules::integer(1)},
                           {"max_message_size", message_size},
                           {"idle_timeout", timeout},
                           {"worker_idle_timeout", timeout},
                           {"worker_timeout", timeout}});
  return keys;
}

Json read_config(const fs::path& file) {
  const proto::Document document = proto::Document::load(file);
  Json settings = document.locating([&] {
    if (document.value().is_null()) return Json::object();  // every line is commented out
    return rules::check(rules::record(config_keys(document.folder())), document.value());
  });
  if (fs::is_regular_file(file)) settings["config"] = fs::absolute(file);
  return settings;
}

}  // namespace headrace::server
