#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace headrace::cli {

enum class Exit : std::uint8_t { done = 0, failed = 1, refused = 2, interrupted = 130 };

/// The command line. Each command uses a few of these.
struct Arguments {
  Exit (*command)(const Arguments&) = nullptr;
  std::string subject;  // the expression, job file, array file, job id or token name

  std::vector<std::string> bindings;  // NAME=PATH
  // NAME=VALUE, for entries of the job.
  std::vector<std::string> sets;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> each;

  std::optional<std::string> output;
  std::optional<std::string> trace;
  std::optional<std::string> timeline;
  std::optional<std::string> config;
  /// Flags that stand for a key of the configuration, by that key, unchecked.
  std::map<std::string, std::string> settings;
  std::vector<std::string> roots;
  std::vector<std::string> read_roots;
  std::vector<std::string> write_roots;
  std::vector<std::string> paths;  // whose file systems are to be measured

  std::string server;
  std::optional<std::string> token_file;
  std::optional<std::string> ca_file;

  bool admin = false;
  bool check = false;
  bool json = false;
  bool overwrite = false;
  bool skip_existing = false;
  bool tls = false;
  bool wait = false;
};

/// Gives nothing if it has answered --help or --version. Throws Failure.
std::optional<Arguments> parse_arguments(std::vector<std::string> words);

}  // namespace headrace::cli
