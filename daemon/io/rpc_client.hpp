#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/io/channel.hpp"
#include "proto/rpc.hpp"

namespace headrace::io {

using Reply = std::function<void(proto::Answer)>;

/// The calling end of JSON-RPC, to a worker or a daemon. Answers come in any order.
class RpcClient {
 public:
  struct Handlers {
    std::function<void(const proto::Json& params)> on_notification;
    std::function<void()> on_end;
  };

  /// A handler or a reply may destroy the client.
  RpcClient(EventLoop& loop, Descriptor socket, Handlers handlers);
  RpcClient(EventLoop& loop, std::shared_ptr<Stream> stream, Handlers handlers);

  void call(std::string method, proto::Json params, Reply reply);
  /// Nothing more is heard.
  void close();
  [[nodiscard]] bool is_open() const { return open_; }
  /// The calls that an ended connection leaves for its owner to answer, oldest first.
  [[nodiscard]] std::vector<Reply> take_unanswered();

 private:
  Channel::Handlers channel_handlers();
  void receive(std::string_view line);
  void end();

  Handlers handlers_;
  std::map<std::int64_t, Reply> unanswered_;
  std::int64_t last_id_ = 0;
  bool open_ = true;
  Channel channel_;
};

}  // namespace headrace::io
