#include "proto/measurements.hpp"

#include <fstream>
#include <iterator>

#include "proto/failure.hpp"
#include "proto/rules.hpp"
#include "proto/settings.hpp"
#include "proto/tree_builder.hpp"

namespace headrace::proto {
namespace {

using rules::Keys;
using rules::kRequired;

rules::Rule entries_of(Keys keys, std::initializer_list<const char*> numbers) {
  keys.push_back({"model", rules::text, kRequired});
  keys.push_back({"cores", rules::integer(1), kRequired});
  for (const char* name : numbers) keys.push_back({name, rules::integer(1), kRequired});
  return rules::list_of(rules::record(std::move(keys)));
}

/// This is the format: a change to it needs a new version, and a reader for the old.
rules::Rule version_1() {
  Keys options = tuning_keys();
  std::erase_if(options, [](const rules::Key& key) { return key.name == "precision"; });
  return rules::record(
      {{"version", rules::integer(1, 1), kRequired},
       {"devices", entries_of({}, {"h2d", "d2h", "both", "memory", "decode", "encode", "flops"})},
       {"file_systems", entries_of({{"mount", rules::path({}), kRequired}},
                                   {"read", "cached_read", "write", "write_many"})},
       {"tunings", entries_of({{"kind", rules::text, kRequired},
                               {"least_bytes", rules::integer(0), kRequired},
                               {"options", rules::record(std::move(options)), kRequired}},
                              {})}});
}

}  // namespace

Measurements Measurements::read(const std::filesystem::path& file) {
  Measurements found;
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) return found;
  try {
    found.may_be_replaced = false;
    std::ifstream in(file);
    if (!in) throw Failure::from_errno(kind::kInvalid, "it cannot be read");
    const std::string text(std::istreambuf_iterator<char>(in), {});
    found.may_be_replaced = true;
    const Json stored = parse_json(text).value;
    if (const auto version = stored.find("version");
        version != stored.end() && version->is_number() && *version > kVersion) {
      found.may_be_replaced = false;
      throw Failure(kind::kInvalid, "it is of version {}, and this release reads only up to {}",
                    to_text(*version), kVersion);
    }
    found.value.update(rules::check(version_1(), stored));
  } catch (const std::exception& error) {
    found.problem = fmt::format("{} is ignored, since {}{}", file.string(),
                                found.may_be_replaced ? "it is damaged: " : "", error.what());
  }
  return found;
}

}  // namespace headrace::proto
