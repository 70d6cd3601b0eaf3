#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "proto/failure.hpp"
#include "proto/json.hpp"

/// JSON-RPC 2.0, one message a line. Clients speak it to the daemon, and the daemon to its workers.
namespace headrace::proto {

enum class ErrorCode : std::int16_t {
  parse_error = -32700,
  invalid_request = -32600,
  unknown_method = -32601,
  invalid_params = -32602,
  failed = -32000,
  unauthorized = -32001,
};

struct Request {
  std::optional<Json> id;  // a notification has none, and gets no answer
  std::string method;
  Json params;
};

/// A call's outcome.
struct Answer {
  Json result;
  std::optional<Failure> failure;
};

/// The id to answer `message` with, however malformed the rest is.
Json id_of(const Json& message);
/// Throws Failure unless `message` is a request.
Request request_from(Json message);
Answer answer_from(Json message);

// Each line ends in a newline.
std::string request_line(const Request& request);
std::string result_line(const Json& id, Json result);
/// With a result that is already one line of JSON.
std::string result_line_of_text(const Json& id, std::string result);
/// Without a `code`, it follows from the failure's kind.
std::string error_line(const Json& id, const Failure& failure,
                       std::optional<ErrorCode> code = std::nullopt);

}  // namespace headrace::proto
