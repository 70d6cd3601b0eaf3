#include "daemon/io/network.hpp"

#include <netinet/tcp.h>
#include <sys/resource.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <charconv>
#include <cstdint>
#include <sstream>

#include "daemon/io/stream.hpp"
#include "proto/failure.hpp"

namespace headrace::io {
namespace {

using asio::ip::tcp;
using proto::Failure;

std::string text_of(const tcp::endpoint& endpoint) {
  return (std::ostringstream() << endpoint).str();
}

tcp::resolver::results_type look_up(const std::string& address) {
  const std::size_t colon = address.rfind(':');
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const std::string port = address.substr(colon + 1);
  const char* const end = port.data() + port.size();
  std::uint16_t number = 0;
  const auto [rest, error] = std::from_chars(port.data(), end, number);
  if (colon == std::string::npos || host.empty() || error != std::errc{} || rest != end) {
    throw Failure(proto::kind::kInvalid, "expected an address such as 127.0.0.1:7411, not '{}'",
                  address);
  }
  asio::io_context context;
  return tcp::resolver(context).resolve(host, port, tcp::resolver::numeric_service);
}

bool is_loopback(const asio::ip::address& address) {
  if (address.is_v4() || !address.to_v6().is_v4_mapped()) return address.is_loopback();
  return asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6()).is_loopback();
}

/// Short lines go at once, and a host that has vanished is given up after two minutes of silence.
Descriptor tuned(tcp::socket socket) {
  Descriptor descriptor(socket.release());
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(descriptor.get(), level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 60);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 10);
  set(IPPROTO_TCP, TCP_KEEPCNT, 6);
  return descriptor;
}

/// Dropping the Subscription destroys the source, which aborts the wait.
Task await_connections(std::weak_ptr<tcp::acceptor> source, Accept accept) {
  constexpr std::chrono::milliseconds kPause{100};
  error_code error;
  while (!source.expired()) {
    tcp::acceptor& acceptor = *source.lock();
    tcp::endpoint peer;
    tcp::socket socket = co_await acceptor.async_accept(peer, noting(error));
    if (source.expired()) break;
    if (error) {  // out of descriptors, most likely, until some client leaves
      asio::steady_timer pause(acceptor.get_executor(), kPause);
      co_await pause.async_wait(noting(error));
      continue;
    }
    accept(tuned(std::move(socket)), text_of(peer));
  }
}

/// Shared with its task, which may outlive a caller that has given up.
struct Dialing {
  static Task run(std::shared_ptr<Dialing> self, tcp::resolver::results_type candidates,
                  std::optional<Tls> tls) {
    try {
      co_await asio::async_connect(self->socket, candidates, asio::use_awaitable);
      self->stream =
          std::make_shared<Stream>(adopt(*self->context, tuned(std::move(self->socket))));
      if (tls) co_await self->stream->secure(*tls, candidates.begin()->host_name());
    } catch (...) {
      self->thrown = std::current_exception();
    }
    self->done = true;
  }

  asio::io_context* context;
  tcp::socket socket{*context};
  std::shared_ptr<Stream> stream;
  std::exception_ptr thrown;
  bool done = false;
};

}  // namespace

Endpoint resolve(const std::string& address) try {
  const tcp::endpoint first = *look_up(address).begin();
  return {text_of(first), is_loopback(first.address())};
} catch (const boost::system::system_error& error) {
  throw Failure(proto::kind::kInvalid, "cannot listen on {}: {}", address, error.code().message());
}

Listener listen(EventLoop& loop, const Endpoint& endpoint, Accept accept) try {
  auto acceptor =
      std::make_shared<tcp::acceptor>(loop.context(), *look_up(endpoint.address).begin());
  spawn(loop.context(), await_connections(acceptor, std::move(accept)));
  return {text_of(acceptor->local_endpoint()), acceptor};
} catch (const boost::system::system_error& error) {
  throw Failure(proto::kind::kInvalid, "cannot listen on {}: {}", endpoint.address,
                error.code().message());
}

std::shared_ptr<Stream> dial(EventLoop& loop, const std::string& address,
                             const std::optional<Tls>& tls,
                             const std::function<bool()>& abandon) try {
  const auto dialing = std::make_shared<Dialing>(Dialing{&loop.context()});
  spawn(loop.context(), Dialing::run(dialing, look_up(address), tls));
  loop.run_until([&] { return dialing->done || abandon(); });
  if (!dialing->done) {
    dialing->stream ? dialing->stream->socket().close() : dialing->socket.close();
    return nullptr;
  }
  try {
    if (dialing->thrown) std::rethrow_exception(dialing->thrown);
  } catch (const Failure& failure) {
    throw Failure(failure.kind, "cannot use the daemon at {}: {}", address, failure.message);
  }
  return dialing->stream;
} catch (const boost::system::system_error& error) {
  throw Failure(proto::kind::kUnavailable, "cannot reach a daemon at {}: {}", address,
                error.code().message());
}

std::size_t raise_descriptor_limit() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  const rlimit raised{limit.rlim_max, limit.rlim_max};
  return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

}  // namespace headrace::io
