#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "daemon/io/descriptor.hpp"
#include "daemon/io/event_loop.hpp"
#include "daemon/io/tls.hpp"

namespace headrace::server {

struct PageRequest {
  std::string path;
  std::string query;
  std::optional<std::string> token;  // from "Authorization: Bearer"
  std::string peer;
  bool is_encrypted = false;
};

struct Page {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

/// To be called once, now or later.
using PageReply = std::function<void(Page)>;
using PageSource = std::function<void(const PageRequest&, const PageReply&)>;

/// Answers one GET or HEAD on each connection, and closes it.
class HttpServer {
 public:
  /// When its `places` are taken, the oldest connection makes way for the newest.
  HttpServer(io::EventLoop& loop, PageSource pages, std::size_t places);

  /// With `tls`, the peer may speak that or plain HTTP, as it likes.
  void accept(io::Descriptor socket, std::string peer, std::optional<io::Tls> tls);

 private:
  class Exchange;

  io::EventLoop* loop_;
  std::shared_ptr<const PageSource> pages_;
  std::size_t places_;
  std::deque<std::weak_ptr<Exchange>> exchanges_;
};

}  // namespace headrace::server
