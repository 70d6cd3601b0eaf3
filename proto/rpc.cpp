#include "proto/rpc.hpp"

#include <utility>

namespace headrace::proto {
namespace {

bool is_id(const Json& id) { return id.is_string() || id.is_number() || id.is_null(); }

Json envelope() { return {{"jsonrpc", "2.0"}}; }

std::string answer_line(const Json& id, const char* outcome, Json content) {
  Json message = envelope();
  message["id"] = id;
  message[outcome] = std::move(content);
  return to_text(message) + '\n';
}

}  // namespace

Json id_of(const Json& message) {
  return message.contains("id") && is_id(message["id"]) ? message["id"] : Json();
}

Request request_from(Json message) {
  if (!message.is_object()) {
    throw Failure(kind::kInvalid, "a request is one JSON object; send a batch one call a line");
  }
  if (message["jsonrpc"] != "2.0") throw Failure(kind::kInvalid, R"("jsonrpc" must be "2.0")");
  if (!message["method"].is_string()) throw Failure(kind::kInvalid, R"("method" must be text)");

  Request request{std::nullopt, message["method"], std::move(message["params"])};
  if (request.params.is_null()) request.params = Json::object();
  if (message.contains("id")) {
    if (!is_id(message["id"])) throw Failure(kind::kInvalid, R"("id" must be text or a number)");
    request.id.emplace(std::move(message["id"]));
  }
  return request;
}

Answer answer_from(Json message) {
  const auto error = message.find("error");
  if (error == message.end()) return {std::move(message.at("result")), std::nullopt};
  return {nullptr, Failure::from_json(error->value("data", *error))};
}

std::string request_line(const Request& request) {
  Json message = envelope();
  if (request.id) message["id"] = *request.id;
  message["method"] = request.method;
  message["params"] = request.params;
  return to_text(message) + '\n';
}

std::string result_line(const Json& id, Json result) {
  return answer_line(id, "result", std::move(result));
}

std::string result_line_of_text(const Json& id, std::string result) {
  result.insert(0, R"({"jsonrpc":"2.0","id":)" + to_text(id) + R"(,"result":)");
  result += "}\n";
  return result;
}

std::string error_line(const Json& id, const Failure& failure, std::optional<ErrorCode> code) {
  const ErrorCode by_kind =
      failure.kind == kind::kInvalid ? ErrorCode::invalid_params : ErrorCode::failed;
  return answer_line(id, "error",
                     {{"code", static_cast<int>(code.value_or(by_kind))},
                      {"message", failure.message},
                      {"data", failure.to_json()}});
}

}  // namespace headrace::proto
