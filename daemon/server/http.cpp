#include "daemon/server/http.hpp"

#include <boost/beast/core/basic_stream.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "daemon/io/stream.hpp"

namespace headrace::server {
namespace {

namespace beast = boost::beast;
namespace http = beast::http;
using Request = http::request<http::empty_body>;
using Response = http::response<http::string_body>;

constexpr std::chrono::seconds kDeadline{10};

Response respond(const Request& request, const PageSource& pages) {
  const bool head = request.method() == http::verb::head;
  const bool allowed = head || request.method() == http::verb::get;
  const std::string_view target(request.target().data(), request.target().size());
  Page page = allowed ? pages(target.substr(0, target.find('?'))) : Page{405, "use GET\n"};

  Response response(static_cast<http::status>(page.status), request.version());
  response.set(http::field::content_type, page.content_type);
  response.set(http::field::allow, "GET, HEAD");
  response.keep_alive(false);
  response.content_length(page.body.size());
  if (!head) response.body() = std::move(page.body);
  return response;
}

}  // namespace

struct HttpServer::Exchange {
  explicit Exchange(io::Socket socket) : stream(std::move(socket)) {}

  static io::Task answer(std::shared_ptr<Exchange> self, std::weak_ptr<const PageSource> pages) {
    self->stream.expires_after(kDeadline);
    beast::flat_buffer buffer;
    Request request;  // Beast limits a header to 8 KiB
    io::error_code error;
    co_await http::async_read(self->stream, buffer, request, io::noting(error));
    if (error || pages.expired()) co_return;
    Response response = respond(request, *pages.lock());
    co_await http::async_write(self->stream, response, io::noting(error));
  }

  beast::basic_stream<io::Socket::protocol_type> stream;
};

HttpServer::HttpServer(io::EventLoop& loop, PageSource pages, std::size_t places)
    : loop_(&loop), pages_(std::make_shared<PageSource>(std::move(pages))), places_(places) {}

void HttpServer::accept(io::Descriptor socket) {
  std::erase_if(exchanges_, [](const auto& exchange) { return exchange.expired(); });
  if (exchanges_.size() >= places_) {
    exchanges_.front().lock()->stream.close();
    exchanges_.pop_front();
  }
  auto exchange = std::make_shared<Exchange>(io::adopt(loop_->context(), std::move(socket)));
  exchanges_.push_back(exchange);
  io::spawn(loop_->context(), Exchange::answer(std::move(exchange), pages_));
}

}  // namespace headrace::server
