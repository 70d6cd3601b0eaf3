#include <filesystem>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/job_source.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/server/checks.hpp"
#include "daemon/server/daemon.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
namespace rules = proto::rules;
using proto::Json;

Json settings_from_flags(const Arguments& arguments) {
  Json settings = checked_flags(arguments, server::config_keys(fs::current_path()));
  if (!arguments.roots.empty()) {
    settings["roots"] = rules::list_of(rules::path(fs::current_path()))(arguments.roots);
  }
  return settings;
}

server::ConfigSource config_source(const Arguments& arguments) {
  const std::optional<std::string> file = arguments.config;
  const Json first = file ? server::read_config(*file) : Json::object();
  const bool can_reread = first.contains("config");  // a pipe would be empty the second time
  return [=, flags = settings_from_flags(arguments)] {
    Json settings = can_reread ? server::read_config(*file) : first;
    settings.update(flags);
    return server::Config::from(settings);
  };
}

}  // namespace

Exit serve(const Arguments& arguments) {
  const server::ConfigSource source = config_source(arguments);
  if (arguments.check) {
    const server::Config config = source();
    const Json warnings = server::check_files(config);
    server::check_devices(config);
    print_warnings(warnings);
    arguments.json ? print_json({{"valid", true}, {"warnings", warnings}})
                   : print("the configuration is valid\n");
    return Exit::done;
  }
  server::serve(source, [&](const Json& announcement) {
    if (arguments.json) print_json(announcement);
  });
  return Exit::done;
}

}  // namespace headrace::cli
