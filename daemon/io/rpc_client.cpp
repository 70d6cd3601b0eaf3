#include "daemon/io/rpc_client.hpp"

#include <utility>

namespace headrace::io {
namespace {

constexpr std::size_t kMaxAnswerBytes = std::size_t{1} << 30;

}  // namespace

RpcClient::RpcClient(EventLoop& loop, Descriptor socket, Handlers handlers)
    : handlers_(std::move(handlers)),
      channel_(loop, std::move(socket), kMaxAnswerBytes, channel_handlers()) {}

RpcClient::RpcClient(EventLoop& loop, std::shared_ptr<Stream> stream, Handlers handlers)
    : handlers_(std::move(handlers)),
      channel_(loop, std::move(stream), kMaxAnswerBytes, channel_handlers()) {}

Channel::Handlers RpcClient::channel_handlers() {
  return {.on_line = [this](std::string_view line) { receive(line); },
          .on_end = [this](Channel::End) { end(); }};
}

void RpcClient::call(std::string method, proto::Json params, Reply reply) {
  unanswered_.emplace(++last_id_, std::move(reply));
  channel_.send(proto::request_line({last_id_, std::move(method), std::move(params)}));
}

void RpcClient::close() {
  open_ = false;
  channel_.close();
}

std::vector<Reply> RpcClient::take_unanswered() {
  std::vector<Reply> replies;
  for (auto& [id, reply] : std::exchange(unanswered_, {})) replies.push_back(std::move(reply));
  return replies;
}

void RpcClient::receive(std::string_view line) {
  proto::Json message;
  try {
    message = proto::parse_trusted(line);
  } catch (const proto::Failure&) {  // the peer died in the middle of a line, or is not Headrace
    end();
    return;
  }
  if (message.contains("method")) {
    handlers_.on_notification(message["params"]);
    return;
  }
  // An answer without an id refuses a line that the peer could not read, and the connection with
  // it.
  const proto::Json id = proto::id_of(message);
  const auto call = id.is_number() ? unanswered_.find(id.get<std::int64_t>()) : unanswered_.begin();
  if (call == unanswered_.end()) return;
  unanswered_.extract(call).mapped()(proto::answer_from(std::move(message)));
}

void RpcClient::end() {
  close();
  std::exchange(handlers_.on_end, {})();
}

}  // namespace headrace::io
