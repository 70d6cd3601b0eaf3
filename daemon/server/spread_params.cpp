#include "daemon/server/spread_params.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "daemon/server/token.hpp"
#include "daemon/server/views.hpp"
#include "proto/job.hpp"

namespace headrace::server {
namespace {

namespace rules = proto::rules;
using proto::Json;
using Verb = jobs::SpreadOrder::Verb;

constexpr std::size_t kLongestName = 256;
constexpr std::size_t kDigitsInId = 32;

Json work_name(const Json& value) {
  Json name = rules::text(value);
  const std::size_t length = name.get_ref<const std::string&>().size();
  if (length == 0 || length > kLongestName) {
    rules::refuse(fmt::format("a name within the limit of {} bytes", kLongestName), value);
  }
  return name;
}

/// Each daemon has tokens of its own, so only a token's name can own work on all of them.
std::string id_of(const std::string& name, const Identity& identity) {
  const TokenDigest digest = digest_of(proto::to_text(Json::array({identity.name, name})));
  return {digest.data(), kDigitsInId};
}

}  // namespace

rules::Rule spread_params(Verb verb) {
  rules::Keys keys{{"work", work_name, rules::kRequired},
                   {"job", rules::anything, rules::kRequired},
                   {"scratch", rules::path({})}};
  if (verb == Verb::run || verb == Verb::finish)
    keys.push_back({"pass", rules::integer(0), rules::kRequired});
  if (verb == Verb::run)
    keys.push_back({"segments", rules::list_of(rules::integer(0)), rules::kRequired});
  return rules::record(std::move(keys));
}

jobs::SpreadOrder spread_order(Verb verb, const Json& params, Json job, const Identity& identity) {
  const auto is_file = [](const Json& output) { return output != proto::kInReport; };
  if (!params.contains("scratch") && std::ranges::none_of(job.at("outputs"), is_file)) {
    throw proto::Failure(
        proto::kind::kInvalid,
        "a job that writes no file needs 'scratch': a folder that all nodes share");
  }
  const std::string name = params.at("work");
  const std::string id = id_of(name, identity);
  job["spread"] = {{"id", id}, {"is_prepared", verb != Verb::prepare}};
  if (params.contains("scratch")) job["spread"]["scratch"] = params["scratch"];
  const auto segments = params.value("segments", std::set<std::size_t>());
  return {.verb = verb,
          .name = name,
          .id = id,
          .job = std::move(job),
          .pass = params.value("pass", std::size_t{0}),
          .segments = {segments.begin(), segments.end()},
          .owner_name = identity.name,
          .viewer = viewer_of(identity)};
}

}  // namespace headrace::server
