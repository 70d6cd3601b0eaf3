// A file in YAML or JSON, read both as a job and as the engine's part of a configuration.

#include "proto/document.hpp"

#include "proto/job.hpp"
#include "proto/settings.hpp"
#include "proto/text.hpp"
#include "tests/fuzz/target.hpp"

namespace headrace::proto {
namespace {

using fuzz::require;

void read_as(const std::string& text, const rules::Rule& rule) {
  Json checked;
  try {
    const Document document("file", text);
    checked = document.locating([&] { return rule(document.value()); });
  } catch (const Failure& failure) {
    require(is_utf8(printable(failure.headline())), "a message is text");
    require(!failure.location || is_utf8(failure.location->excerpt), "an excerpt is text");
    return;
  }
  // The daemon and its worker each check it again.
  const std::string sent = to_text(checked);
  require(to_text(rule(parse_trusted(sent))) == sent, "a second check changes nothing");
}

}  // namespace
}  // namespace headrace::proto

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  namespace proto = headrace::proto;
  const std::string text(headrace::fuzz::text_of(data, size));
  proto::read_as(text, [](const proto::Json& job) { return proto::checked_job(job, "/data"); });
  proto::read_as(text, proto::rules::record(proto::engine_keys("/etc")));
  return 0;
}
