#include "daemon/cli/commands.hpp"
#include "daemon/cli/environment.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/server/checks.hpp"
#include "daemon/server/daemon.hpp"

namespace headrace::cli {
namespace {

using proto::Json;

server::ConfigSource config_source(const Arguments& arguments) {
  const std::optional<std::string> file = config_file(arguments);
  const Json first = file ? server::read_config(*file) : Json::object();
  const bool can_reread = first.contains("config");  // a pipe would be empty the second time
  return [=, overrides = daemon_overrides(arguments)] {
    Json settings = can_reread ? server::read_config(*file) : first;
    settings.update(overrides);
    return server::Config::from(settings);
  };
}

}  // namespace

Exit serve(const Arguments& arguments) {
  print_warnings(misspelt_variables(server::config_keys({})));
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
