// The commands that change and list the named tokens of a state directory.

#include <filesystem>
#include <system_error>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/environment.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/cli/table.hpp"
#include "daemon/cli/words.hpp"
#include "daemon/server/config.hpp"
#include "daemon/server/named_tokens.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
using proto::Failure;
using proto::Json;
using server::NamedToken;

constexpr const char* kWhenItCounts = "a daemon that is running takes this up on SIGHUP";

/// Links are followed now and never again, so that a root's user cannot make it lead elsewhere.
Json real_folders(const char* flag, const std::vector<std::string>& folders) {
  Json reals = Json::array();
  for (const fs::path folder : folders) {
    std::error_code error;
    // The dot fails on all but a folder.
    const fs::path real = fs::canonical(folder.empty() ? folder : folder / ".", error);
    if (error) {
      throw Failure(proto::kind::kInvalid, "{} '{}': {}", flag, folder.string(), error.message());
    }
    reals.push_back(proto::rules::text(real.string()));
  }
  return reals;
}

Json access_in(const Arguments& arguments) {
  if (arguments.read_roots.empty() && arguments.write_roots.empty()) return nullptr;
  Json access;
  access["read"] = real_folders("--read", arguments.read_roots);
  access["write"] = real_folders("--write", arguments.write_roots);
  return access;
}

std::string folders_in_words(const Json& folders) {
  if (folders.is_null()) return "all the daemon's roots";
  return folders.empty() ? "-" : joined(folders);
}

}  // namespace

Exit add_token(const Arguments& arguments) {
  const Json settings = daemon_settings(arguments);
  const fs::path state = state_in(settings);
  const Json access = access_in(arguments);
  const std::string secret = server::random_token();
  const NamedToken token = server::add_named_token(
      state, {.name = arguments.subject, .is_admin = arguments.admin, .access = access}, secret);

  Json answer = token.description();
  answer["token"] = secret;
  try {
    arguments.json ? print_json(answer) : print(secret + '\n');
  } catch (const std::system_error&) {
    server::remove_named_token(state, arguments.subject);  // nobody could ever use it
    throw;
  }
  if (settings.contains("roots")) print_warnings(token.warnings(settings["roots"]));
  if (access.is_null()) {
    print_note("with no --read or --write, this token may read and write all the daemon's roots");
  }
  print_note(fmt::format("added '{}' to {}, and will not show its token again; {}",
                         arguments.subject, state.string(), kWhenItCounts));
  return Exit::done;
}

Exit list_tokens(const Arguments& arguments) {
  const fs::path state = state_in(daemon_settings(arguments));
  Json tokens = Json::array();
  Table rows{{"NAME", "ADMIN", "CREATED", "READ", "WRITE"}};
  for (const NamedToken& token : server::read_named_tokens(state)) {
    const Json& shown = tokens.emplace_back(token.description());
    rows.push_back({token.identity.name, token.identity.is_admin ? "yes" : "no", token.created,
                    folders_in_words(shown["read"]), folders_in_words(shown["write"])});
  }
  if (tokens.empty()) print_note(state.string() + " has no named tokens");
  arguments.json ? print_json({{"tokens", tokens}}) : print(render_table(rows, "<<<<<"));
  return Exit::done;
}

Exit remove_token(const Arguments& arguments) {
  const fs::path state = state_in(daemon_settings(arguments));
  const NamedToken token = server::remove_named_token(state, arguments.subject);
  if (arguments.json) print_json(token.description());
  print_note(fmt::format("removed '{}' from {}, though its jobs go on; {}", arguments.subject,
                         state.string(), kWhenItCounts));
  return Exit::done;
}

}  // namespace headrace::cli
