#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "proto/rules.hpp"

namespace headrace::server {

/// Empty for `never`.
using TimeLimit = std::optional<std::chrono::milliseconds>;

/// Each field is the key of that name in docs/configuration.md.
struct Config {
  std::string listen;
  std::string http;
  std::filesystem::path state;
  std::filesystem::path token_file;       // empty for the one in `state`
  std::filesystem::path tls_certificate;  // empty without TLS
  std::filesystem::path tls_key;
  bool allow_plaintext = false;
  std::string log_format;
  std::string log_level;

  TimeLimit history;
  std::size_t max_attempts = 0;
  std::size_t max_queued_jobs = 0;
  std::size_t max_running_jobs = 0;
  std::size_t max_connections = 0;
  std::size_t max_message_size = 0;
  TimeLimit idle_timeout;
  TimeLimit worker_idle_timeout;
  TimeLimit worker_timeout;

  proto::Json worker_settings;  // what a worker is started with
  proto::Json settings;         // all keys, with their defaults

  /// From settings that `config_keys` has checked, with defaults for the rest. Throws Failure.
  static Config from(const proto::Json& given);

  /// The keys that differ in `next`, and that only a restart can change.
  [[nodiscard]] std::vector<std::string> fixed_changes(const Config& next) const;
  /// `next`, with those keys as they are here.
  [[nodiscard]] Config reloaded(const Config& next) const;
};

/// The keys of a configuration file in `folder`.
proto::rules::Keys config_keys(const std::filesystem::path& folder);

/// Reads and checks a configuration file, and adds its path as `config`. Throws Failure.
proto::Json read_config(const std::filesystem::path& file);

}  // namespace headrace::server
