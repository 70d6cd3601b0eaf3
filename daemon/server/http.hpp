#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "daemon/io/descriptor.hpp"
#include "daemon/io/event_loop.hpp"

namespace headrace::server {

struct Page {
  unsigned status = 200;
  std::string body;
  std::string content_type = "text/plain; charset=utf-8";
};

using PageSource = std::function<Page(std::string_view path)>;

/// Answers one GET or HEAD on each connection, and closes it.
class HttpServer {
 public:
  /// When its `places` are taken, the oldest connection makes way for the newest.
  HttpServer(io::EventLoop& loop, PageSource pages, std::size_t places);

  void accept(io::Descriptor socket);

 private:
  struct Exchange;

  io::EventLoop* loop_;
  std::shared_ptr<const PageSource> pages_;
  std::size_t places_;
  std::deque<std::weak_ptr<Exchange>> exchanges_;
};

}  // namespace headrace::server
