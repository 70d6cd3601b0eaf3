#include "daemon/cli/arguments.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <string_view>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/program.hpp"
#include "daemon/server/config.hpp"
#include "proto/defaults.hpp"
#include "proto/failure.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

using proto::Failure;

/// Adds one command's arguments, a group at a time.
class Command {
 public:
  Command(CLI::App& program, Arguments& arguments, const char* name,
          Exit (*action)(const Arguments&), const char* help)
      : app_(program.add_subcommand(name, help)), to_(&arguments) {
    app_->callback([&arguments, action] { arguments.command = action; });
    flag("--json", &Arguments::json, "Print one JSON value on standard output");
  }

  Command& subject(const char* name, const char* help) {
    app_->add_option(name, to_->subject, help)->required()->type_name("");
    return *this;
  }
  Command& flag(const char* name, bool Arguments::* field, const char* help) {
    app_->add_flag(name, to_->*field, help);
    return *this;
  }
  Command& option(const char* name, const char* type, std::optional<std::string> Arguments::* field,
                  const char* help) {
    return valued(name, type, help, [to = to_, field](const auto& text) { to->*field = text; });
  }
  Command& setting(const std::string& name, const char* type, const std::string& help) {
    std::string key = name.substr(2);
    std::ranges::replace(key, '-', '_');
    return valued(name, type, help,
                  [to = to_, key](const auto& text) { to->settings[key] = text; });
  }

  Command& job() {
    return subject("JOB", "A job in YAML or JSON, or - for standard input")
        .repeatable("--set", "NAME=EXPR", &Arguments::sets, "Replace an expression; repeatable")
        .repeatable("--input", "NAME=PATH", &Arguments::inputs, "Replace an input; repeatable")
        .repeatable("--output", "NAME=PATH", &Arguments::outputs, "Replace an output; repeatable")
        .overwrite();
  }
  Command& batch() {
    return repeatable("--each", "NAME=GLOB", &Arguments::each,
                      "One job for each match, with {stem} in its paths")
        .flag("--skip-existing", &Arguments::skip_existing, "Pass over a job whose outputs exist");
  }
  Command& id() { return subject("ID", "The id that submit printed"); }
  Command& overwrite() {
    return flag("--overwrite", &Arguments::overwrite, "Allow an existing output to be replaced");
  }
  Command& trace() {
    return option("--trace", "FILE", &Arguments::trace, "Write a timeline that Perfetto opens");
  }
  Command& timeline() {
    return option("--timeline", "FILE", &Arguments::timeline,
                  "Save a picture of the five stages, as FILE.svg");
  }
  Command& bindings() {
    app_->add_option("INPUTS", to_->bindings, "The array files that the expression uses")
        ->type_name("NAME=PATH");
    return *this;
  }
  Command& folders(const char* name, std::vector<std::string> Arguments::* field,
                   const char* help) {
    return repeatable(name, "DIR", field, help);
  }
  Command& state() {
    return option("--config", "FILE", &Arguments::config,
                  "The daemon's settings in YAML, which flags override")
        .setting("--state", "DIR",
                 "Holds the queue, tokens and measurements [~/.local/state/headrace]");
  }
  Command& measurements() {
    return setting("--state", "DIR", "Holds what doctor and tune found [~/.local/state/headrace]");
  }
  Command& allow_plaintext() {
    app_->add_flag_callback(
        "--allow-plaintext", [to = to_] { to->settings["allow_plaintext"] = "true"; },
        "Listen beyond loopback without TLS");
    return *this;
  }
  /// One for each key of the configuration that has no flag yet.
  Command& other_settings() {
    for (const proto::rules::Key& key : server::config_keys({})) {
      std::string name = "--" + key.name;
      std::ranges::replace(name, '_', '-');
      if (key.name == "roots" || app_->get_option_no_throw(name) != nullptr) continue;
      setting(name, "VALUE", fmt::format("As {} in the configuration", key.name));
    }
    return *this;
  }

  Command& engine() {
    const auto join = [to = to_](const std::vector<std::string>& devices) {
      to->settings["device"] = fmt::to_string(fmt::join(devices, ","));
    };
    app_->add_option_function<std::vector<std::string>>(
            "--device", join,
            "auto, cpu, cuda, cuda:N or cuda:all; repeat it, or use commas, for one worker each "
            "[auto]")
        ->type_name("NAME")
        ->allow_extra_args(false);
    return setting("--device-memory", "SIZE", "A hard cap on device memory [80% of what is free]")
        .setting("--host-memory", "SIZE", "A hard cap on buffers in host memory")
        .setting("--chunk", "SIZE", "The aim for one tile")
        .setting("--buffers", "N", "Staging depth; with 1 the stages take turns [3]")
        .setting("--streams", "N", "Compute streams in the pool")
        .setting("--io-threads", "N", "Threads that read, and as many that write [the cores]")
        .setting("--transfer", "NAME", "auto, staged, registered, mixed, mapped or cufile [auto]")
        .setting("--block-size", "N", "Threads in a block of a map or a reduction [by occupancy]")
        .setting("--precision", "NAME", "exact, split or tf32, for float32 products [exact]")
        .setting("--scratch", "DIR", "Where temporaries go [beside the output]");
  }

  Command& client() {
    to_->server = proto::kDefaultListen;
    app_->add_option("--server", to_->server, fmt::format("The daemon [{}]", to_->server))
        ->type_name("HOST:PORT")
        ->envname("HEADRACE_SERVER");
    app_->add_flag("--tls", to_->tls, "Use TLS, trusting the system's authorities")
        ->envname("HEADRACE_TLS");
    valued("--ca-file", "FILE", "Use TLS, trusting the certificates in this file",
           [to = to_](const std::string& file) { to->ca_file = file; });
    app_->get_option("--ca-file")->envname("HEADRACE_CA_FILE");
    return option("--token-file", "FILE", &Arguments::token_file,
                  "Holds the token [$HEADRACE_TOKEN, or the default state directory's]");
  }
  Command& reconnect() {
    return setting("--reconnect", "TIME", "How long to look for a daemon that has gone [60s]");
  }

 private:
  Command& repeatable(const char* name, const char* type,
                      std::vector<std::string> Arguments::* field, const char* help) {
    app_->add_option(name, to_->*field, help)->type_name(type)->allow_extra_args(false);
    return *this;
  }
  Command& valued(const std::string& name, const char* type, const std::string& help,
                  const std::function<void(const std::string&)>& store) {
    app_->add_option_function<std::string>(name, store, help)->type_name(type)->take_last();
    return *this;
  }

  CLI::App* app_;
  Arguments* to_;
};

void describe_token_commands(CLI::App& program, Arguments& arguments) {
  CLI::App& token =
      *program.add_subcommand("token", "Add, list or remove the daemon's named tokens");
  token.require_subcommand(1);
  Command(token, arguments, "add", add_token, "Make a token, and print it this once")
      .subject("NAME", "Whom it is for")
      .folders("--read", &Arguments::read_roots, "A folder that its jobs may read; repeatable")
      .folders(
          "--write", &Arguments::write_roots,
          "One that they may write and read; repeatable. With neither flag, the daemon's roots")
      .flag("--admin", &Arguments::admin, "Let it see and cancel everyone's jobs")
      .state();
  Command(token, arguments, "list", list_tokens, "List the tokens' names and rights").state();
  Command(token, arguments, "remove", remove_token, "Remove a token; its jobs go on")
      .subject("NAME", "The name that it was given")
      .state();
}

void describe_commands(CLI::App& program, Arguments& arguments) {
  const auto command = [&](const char* name, Exit (*action)(const Arguments&), const char* help) {
    return Command(program, arguments, name, action, help);
  };
  command("eval", eval, "Evaluate one expression, without a daemon")
      .subject("EXPR", "An expression, as NumPy reads it")
      .bindings()
      .option("-o", "PATH", &Arguments::output, "Write the result there, and do not print it")
      .overwrite()
      .trace()
      .timeline()
      .engine()
      .measurements();
  command("run", run, "Run a job, without a daemon")
      .job()
      .batch()
      .trace()
      .timeline()
      .engine()
      .measurements();
  command("plan", plan, "Check a job and show how it would run")
      .job()
      .batch()
      .engine()
      .measurements();
  command("info", info, "Describe an array, or list those in a container")
      .subject("PATH", "A file, PATH::NAME, a glob in quotes, or a job's mapping for an input");
  command("doctor", doctor, "Examine this host, and measure its ceilings")
      .folders("--path", &Arguments::paths, "Measure the file system of this folder; repeatable")
      .setting("--device", "NAME", "auto, cpu, cuda or cuda:N [auto]")
      .state();
  command("tune", tune, "Find the best settings on a sample of a job, and remember them")
      .job()
      .setting("--time", "TIME", "About the longest that it may take [60s]")
      .engine()
      .state();
  command("serve", serve, "Run the daemon")
      .state()
      .flag("--check", &Arguments::check, "Check the settings, and start nothing")
      .setting("--listen", "HOST:PORT", fmt::format("For clients [{}]", proto::kDefaultListen))
      .setting("--http", "HOST:PORT",
               fmt::format("For health, metrics and the status page [{}]", proto::kDefaultHttp))
      .folders("--root", &Arguments::roots, "A folder that jobs may use; repeatable [.]")
      .setting("--token-file", "FILE", "Holds the administrator's token [made in the state]")
      .setting("--tls-certificate", "FILE", "Serve TLS with this chain, in PEM")
      .setting("--tls-key", "FILE", "The certificate's private key, in PEM")
      .allow_plaintext()
      .setting("--log-format", "NAME", "text or json [text]")
      .setting("--log-level", "NAME", "debug, info, warning or error [info]")
      .engine()
      .other_settings();
  command("submit", submit, "Give a job to the daemon, and print its id")
      .job()
      .batch()
      .flag("--wait", &Arguments::wait, "Wait for the job to end, and print its report")
      .timeline()
      .client()
      .reconnect();
  command("status", status, "Print a job's report").id().timeline().client();
  command("wait", wait, "Wait for a job to end, and print its report")
      .id()
      .timeline()
      .client()
      .reconnect();
  command("cancel", cancel, "Cancel a job").id().client();
  command("list", list, "List the daemon's jobs, oldest first").client();
  command("health", health, "Exit with 0 if the daemon can run jobs, or else 1; needs no token")
      .option("--config", "FILE", &Arguments::config, "The daemon's settings, for its HTTP port")
      .setting("--http", "HOST:PORT", fmt::format("That port [{}]", proto::kDefaultHttp));
  describe_token_commands(program, arguments);
}

/// Keeps an expression such as "-log(x)" from being read as flags, by a space that is removed
/// later.
void shield_expression(const CLI::App& eval, std::vector<std::string>& words) {
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!words[i].starts_with('-')) return;
    if (const CLI::Option* const option = eval.get_option_no_throw(words[i])) {
      i += static_cast<std::size_t>(option->get_items_expected_min());
    } else if (!words[i].starts_with("--")) {
      words[i].insert(0, " ");
      return;
    }
  }
}

/// For a word that `app` did not expect, with the nearest command or flag.
Failure unexpected(const CLI::App& app, const std::string& word) {
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands(nullptr)) known.push_back(command->get_name());
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
  const bool is_second_path = app.get_name() == "info" && !word.starts_with('-');
  return {proto::kind::kInvalid, "unexpected argument '{}'{}", word,
          is_second_path ? "; info takes one path, so put a glob in quotes"
                         : proto::suggestion(word, known)};
}

Failure usage_failure(const CLI::App& program, const CLI::ParseError& error) {
  const CLI::App* app = &program;
  std::string words = program.get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += ' ' + app->get_name();
  }
  if (const auto extra = program.remaining(true); !extra.empty()) return unexpected(*app, extra[0]);
  return {proto::kind::kInvalid, "{}; see '{} --help'", error.what(), words};
}

}  // namespace

void describe_program(CLI::App& program, Arguments& arguments) {
  program.name("headrace");
  program.description("Streams arrays larger than GPU memory through NumPy expressions.");
  program.set_version_flag("--version", fmt::format("headrace {}", proto::kVersion));
  program.require_subcommand(1);
  describe_commands(program, arguments);
}

std::optional<Arguments> parse_arguments(std::vector<std::string> words) {
  Arguments arguments;
  CLI::App program;
  describe_program(program, arguments);

  const bool evaluates = !words.empty() && words.front() == "eval";
  if (evaluates) shield_expression(*program.get_subcommand("eval"), words);
  std::ranges::reverse(words);  // as CLI11 takes them
  try {
    program.parse(words);
  } catch (const CLI::Success& answered) {
    program.exit(answered);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw usage_failure(program, error);
  }
  if (evaluates && arguments.subject.starts_with(" -")) arguments.subject.erase(0, 1);
  return arguments;
}

}  // namespace headrace::cli
