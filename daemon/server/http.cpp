#include "daemon/server/http.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/string.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>

#include "daemon/io/stream.hpp"

namespace headrace::server {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using Request = http::request<http::empty_body>;

constexpr std::chrono::seconds kDeadline{10};
constexpr std::size_t kBytesAtOnce = 4096;
constexpr char kHandshakeRecord = 0x16;  // how TLS begins, and HTTP never does
constexpr const char* kContentPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

std::optional<std::string> token_of(const Request& request) {
  const beast::string_view scheme = "Bearer ";
  const beast::string_view offered = request[http::field::authorization];
  if (!beast::iequals(offered.substr(0, scheme.size()), scheme)) return std::nullopt;
  return std::string(offered.substr(scheme.size()));
}

std::string response_text(const Request& request, Page page) {
  http::response<http::string_body> response(static_cast<http::status>(page.status),
                                             request.version());
  response.set(http::field::content_type, page.content_type);
  response.set(http::field::allow, "GET, HEAD");
  response.set(http::field::cache_control, "no-store");
  response.set("Content-Security-Policy", kContentPolicy);
  response.set("X-Content-Type-Options", "nosniff");
  if (response.result() == http::status::unauthorized) {
    response.set(http::field::www_authenticate, "Bearer");
  }
  response.keep_alive(false);
  response.content_length(page.body.size());
  if (request.method() != http::verb::head) response.body() = std::move(page.body);
  std::ostringstream text;
  text << response;
  return std::move(text).str();
}

}  // namespace

/// It lives while a read, a write or a reply is to come.
class HttpServer::Exchange {
 public:
  Exchange(io::EventLoop& loop, io::Descriptor socket, std::string peer, std::optional<io::Tls> tls)
      : loop_(&loop),
        stream_(io::adopt(loop.context(), std::move(socket)), std::move(tls)),
        peer_(std::move(peer)),
        deadline_(loop.after(kDeadline, [this] { close(); })) {}

  static io::Task receive(std::shared_ptr<Exchange> self, std::weak_ptr<const PageSource> pages) {
    const bool is_whole = co_await self->read_request();
    if (!is_whole || pages.expired()) co_return;
    const PageReply reply = [self](Page page) {
      io::spawn(self->loop_->context(), send(self, std::move(page)));
    };
    const http::verb method = self->parser_.get().method();
    if (method == http::verb::get || method == http::verb::head) {
      (*pages.lock())(self->request(), reply);
    } else {
      reply({405, "use GET\n"});
    }
  }

  void close() {
    io::error_code ignored;
    ignored = stream_.socket().close(ignored);
  }

 private:
  io::asio::awaitable<bool> read_request() {
    io::error_code error;
    char first = 0;
    co_await stream_.socket().async_receive(io::asio::buffer(&first, 1), io::Socket::message_peek,
                                            io::noting(error));
    is_encrypted_ = first == kHandshakeRecord;
    if (is_encrypted_) {
      const std::optional<std::string> fault = co_await stream_.open();
      if (fault) co_return false;
    }
    beast::flat_buffer buffer;
    while (!error && !parser_.is_header_done()) {
      const std::size_t count = co_await stream_.read(buffer.prepare(kBytesAtOnce), error);
      buffer.commit(count);
      if (!error) buffer.consume(parser_.put(buffer.data(), error));
      if (error == http::error::need_more) error.clear();
    }
    co_return !error;
  }

  [[nodiscard]] PageRequest request() const {
    const std::string target(parser_.get().target());
    const std::size_t mark = target.find('?');
    return {.path = target.substr(0, mark),
            .query = mark == std::string::npos ? "" : target.substr(mark + 1),
            .token = token_of(parser_.get()),
            .peer = peer_,
            .is_encrypted = is_encrypted_};
  }

  static io::Task send(std::shared_ptr<Exchange> self, Page page) {
    const std::string text = response_text(self->parser_.get(), std::move(page));
    io::error_code error;
    co_await self->stream_.write(io::asio::buffer(text), error);
    if (!error) co_await self->stream_.finish();
  }

  io::EventLoop* loop_;
  io::Stream stream_;
  std::string peer_;
  bool is_encrypted_ = false;
  http::request_parser<http::empty_body> parser_;  // it limits a header to 8 KiB
  io::Subscription deadline_;
};

HttpServer::HttpServer(io::EventLoop& loop, PageSource pages, std::size_t places)
    : loop_(&loop), pages_(std::make_shared<PageSource>(std::move(pages))), places_(places) {}

void HttpServer::accept(io::Descriptor socket, std::string peer, std::optional<io::Tls> tls) {
  std::erase_if(exchanges_, [](const auto& exchange) { return exchange.expired(); });
  if (exchanges_.size() >= places_) {
    exchanges_.front().lock()->close();
    exchanges_.pop_front();
  }
  auto exchange =
      std::make_shared<Exchange>(*loop_, std::move(socket), std::move(peer), std::move(tls));
  exchanges_.push_back(exchange);
  io::spawn(loop_->context(), Exchange::receive(std::move(exchange), pages_));
}

}  // namespace headrace::server
