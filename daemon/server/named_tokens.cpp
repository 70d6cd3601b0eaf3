#include "daemon/server/named_tokens.hpp"

#include <fcntl.h>
#include <fmt/chrono.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <set>
#include <utility>

#include "daemon/io/descriptor.hpp"
#include "daemon/jobs/random.hpp"
#include "proto/failure.hpp"
#include "proto/rules.hpp"
#include "proto/text.hpp"

namespace headrace::server {
namespace {

namespace fs = std::filesystem;
namespace rules = proto::rules;
using proto::Failure;
using proto::Json;
using proto::kind::kInvalid;

constexpr int kVersion = 1;
constexpr std::size_t kIdBytes = 8;
constexpr std::size_t kLongestName = 63;  // shorter than a secret, so no message can repeat one

fs::path file_in(const fs::path& state) { return state / "tokens.json"; }

Json name_rule(const Json& value) {
  const std::string name = value.is_string() ? value.get<std::string>() : "";
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  const auto is_allowed = [&](char c) { return is_plain(c) || c == '.' || c == '-' || c == '@'; };
  if (name.empty() || name.size() > kLongestName || !is_plain(name.front()) ||
      !std::ranges::all_of(name, is_allowed)) {
    throw Failure(kInvalid,
                  "a token's name is 1 to {} letters, digits and '_', with '.', '-' or '@' after "
                  "the first",
                  kLongestName);
  }
  return value;
}

rules::Rule hexadecimal(std::size_t digits) {
  return [digits](const Json& value) {
    const std::string text = value.is_string() ? value.get<std::string>() : "";
    if (text.size() != digits || text.find_first_not_of("0123456789abcdef") != std::string::npos) {
      throw Failure(kInvalid, "expected {} hexadecimal digits", digits);
    }
    return value;
  };
}

Json folders_or_null(const Json& value) {
  return value.is_null() ? value : rules::list_of(rules::path({}))(value);
}

rules::Rule file_rule() {
  const rules::Keys token{
      {"name", name_rule, rules::kRequired},
      {"admin", rules::boolean, rules::kRequired},
      {.name = "read", .rule = folders_or_null, .required = true, .reads_null = true},
      {.name = "write", .rule = folders_or_null, .required = true, .reads_null = true},
      {"created", rules::text, rules::kRequired},
      {"id", hexadecimal(2 * kIdBytes), rules::kRequired},
      {"sha256", hexadecimal(TokenDigest().size()), rules::kRequired}};
  return rules::record({{"version", rules::integer(1, kVersion), rules::kRequired},
                        {"tokens", rules::list_of(rules::record(token)), rules::kRequired}});
}

NamedToken token_from(const Json& entry) {
  NamedToken token{.identity = Identity{entry.at("id"), entry.at("name"), entry.at("admin")},
                   .created = entry.at("created")};
  std::ranges::copy(entry.at("sha256").get<std::string>(), token.digest.begin());
  if (entry.at("read").is_null() && entry.at("write").is_null()) return token;
  for (const char* use : {"read", "write"}) {
    token.identity.access[use] = entry[use].is_null() ? Json::array() : entry[use];
  }
  return token;
}

std::vector<NamedToken> tokens_from(const Json& document) {
  if (document.is_discarded()) throw Failure(kInvalid, "it is not JSON");
  if (const auto version = document.find("version");
      version != document.end() && version->is_number() && *version > kVersion) {
    throw Failure(kInvalid, "it has version {}, from a newer Headrace; this one reads up to {}",
                  proto::to_text(*version), kVersion);
  }
  const Json checked = rules::check(file_rule(), document);
  std::vector<NamedToken> tokens;
  std::set<std::string> seen;
  for (const Json& entry : checked.at("tokens")) {
    for (const char* key : {"name", "id", "sha256"}) {
      if (seen.insert(key + entry[key].get<std::string>()).second) continue;
      throw Failure(kInvalid, "two tokens have the same {}", key);
    }
    tokens.push_back(token_from(entry));
  }
  return tokens;
}

void write_named_tokens(const fs::path& state, const std::vector<NamedToken>& tokens) {
  Json entries = Json::array();
  for (const NamedToken& token : tokens) {
    Json& entry = entries.emplace_back(token.description());
    entry["id"] = token.identity.id;
    entry["sha256"] = std::string(token.digest.begin(), token.digest.end());
  }
  const Json document{{"version", kVersion}, {"tokens", entries}};
  write_private_file(file_in(state), document.dump(2) + '\n');
}

/// Keeps other commands from changing the tokens. Readers need none, as the file is replaced whole.
io::Descriptor lock_tokens(const fs::path& state) {
  const fs::path file = state / "tokens.lock";
  constexpr int kFlags = O_RDWR | O_NOFOLLOW | O_CLOEXEC;
  io::Descriptor lock(::open(file.c_str(), kFlags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR));
  const bool is_new = static_cast<bool>(lock);
  if (!is_new && errno == EEXIST) lock = io::Descriptor(::open(file.c_str(), kFlags));
  if (!lock || (is_new && !give_to_service(lock.get(), state)) ||
      TEMP_FAILURE_RETRY(::flock(lock.get(), LOCK_EX)) != 0) {
    throw Failure::from_errno(kInvalid, "cannot change the tokens in " + state.string());
  }
  return lock;
}

auto find_named(const std::vector<NamedToken>& tokens, const std::string& name) {
  return std::ranges::find_if(tokens, [&](const auto& one) { return one.identity.name == name; });
}

bool are_nested(const fs::path& a, const fs::path& b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  return in_a == a.end() || in_b == b.end();
}

}  // namespace

Json NamedToken::description() const {
  const Json& access = identity.access;
  return {{"name", identity.name},
          {"admin", identity.is_admin},
          {"read", access.is_null() ? access : access.at("read")},
          {"write", access.is_null() ? access : access.at("write")},
          {"created", created}};
}

std::vector<std::string> NamedToken::warnings(const Json& daemon_roots) const {
  std::vector<std::string> warnings;
  for (const Json& folders : identity.access) {
    for (const std::string folder : folders) {
      const auto overlaps = [&](const std::string& root) {
        std::error_code ignored;
        return are_nested(fs::canonical(root, ignored), folder);
      };
      if (std::ranges::any_of(daemon_roots, overlaps)) continue;
      warnings.push_back(
          fmt::format("the token '{}' cannot use {}, which is outside the daemon's roots",
                      identity.name, folder));
    }
  }
  return warnings;
}

std::vector<NamedToken> read_named_tokens(const fs::path& state) {
  const std::string cannot_read = "cannot read the tokens in " + file_in(state).string();
  std::ifstream in(file_in(state));
  if (!in && errno == ENOENT) return {};
  std::string text;
  std::getline(in, text, '\0');
  if (!in.is_open() || in.bad()) throw Failure::from_errno(kInvalid, cannot_read);
  try {
    return tokens_from(Json::parse(text, nullptr, false));
  } catch (const Failure& failure) {
    throw Failure(kInvalid, "{}: {}", cannot_read, failure.message);
  }
}

NamedToken add_named_token(const fs::path& state, Identity identity, std::string_view secret) {
  name_rule(identity.name);
  make_state_folder(state);
  const io::Descriptor lock = lock_tokens(state);
  std::vector<NamedToken> tokens = read_named_tokens(state);
  if (find_named(tokens, identity.name) != tokens.end()) {
    throw Failure(kInvalid, "a token named '{}' exists already; remove it first", identity.name);
  }
  identity.id = jobs::random_hex(kIdBytes);
  const std::string now = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr)));
  tokens.push_back({std::move(identity), digest_of(secret), now});
  write_named_tokens(state, tokens);
  return tokens.back();
}

NamedToken remove_named_token(const fs::path& state, const std::string& name) {
  name_rule(name);
  const io::Descriptor lock = lock_tokens(state);
  std::vector<NamedToken> tokens = read_named_tokens(state);
  const auto found = find_named(tokens, name);
  if (found == tokens.end()) {
    std::vector<std::string> known;
    known.reserve(tokens.size());
    for (const NamedToken& token : tokens) known.push_back(token.identity.name);
    throw Failure(kInvalid, "{} has no token named '{}'{}", state.string(), name,
                  proto::suggestion(name, known));
  }
  NamedToken removed = *found;
  tokens.erase(found);
  write_named_tokens(state, tokens);
  return removed;
}

}  // namespace headrace::server
