// One line from a client, through the steps that the daemon takes before it asks a worker.

#include "proto/job.hpp"
#include "proto/rpc.hpp"
#include "proto/text.hpp"
#include "proto/tree_builder.hpp"
#include "tests/fuzz/target.hpp"

namespace headrace::proto {
namespace {

std::string answer(std::string_view line) {
  Json id;
  try {
    Tree message = parse_json(line);
    id = id_of(message.value);
    Request request = request_from(std::move(message.value));
    if (message.repeated_key) throw Failure(*message.repeated_key);
    const rules::Rule submission =
        rules::record({{"job", rules::anything, rules::kRequired}, {"key", rules::text}});
    const Json job = checked_job(rules::check(submission, request.params).at("job"));
    std::string answered = result_line_of_text(id, to_text(job));
    fuzz::require(answered == result_line(id, job), "a stored result reads as a fresh one");
    return answered;
  } catch (const Failure& failure) {
    const std::string logged = printable(failure.message);
    fuzz::require(is_utf8(logged) && logged.find('\n') == std::string::npos, "a log has one line");
    return error_line(id, failure);
  }
}

}  // namespace
}  // namespace headrace::proto

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using headrace::fuzz::require;
  namespace proto = headrace::proto;
  const std::string line = proto::answer(headrace::fuzz::text_of(data, size));
  require(line.find('\n') == line.size() - 1, "an answer is one line");
  const proto::Answer answer = proto::answer_from(proto::parse_trusted(line));
  require(answer.failure || answer.result.contains("outputs"), "a client can read the answer");
  return 0;
}
