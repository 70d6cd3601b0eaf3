#include "daemon/io/event_loop.hpp"

#include <boost/asio/connect.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <charconv>
#include <cstdint>
#include <sstream>

#include "daemon/io/coroutine.hpp"
#include "proto/failure.hpp"

namespace headrace::io {
namespace {

using asio::ip::tcp;
using proto::Failure;

// Each wait below holds its source weakly. Dropping the Subscription destroys the source, which
// aborts the wait; a wait that had already completed finds the source gone.

Task await_signals(std::weak_ptr<asio::signal_set> source, std::function<void()> action) {
  error_code error;
  while (!source.expired()) {
    asio::signal_set& signals = *source.lock();
    co_await signals.async_wait(noting(error));
    if (!source.expired()) action();
  }
}

Task await_connections(std::weak_ptr<tcp::acceptor> source,
                       std::function<void(Descriptor)> accept) {
  constexpr std::chrono::milliseconds kPause{100};
  error_code error;
  while (!source.expired()) {
    tcp::acceptor& acceptor = *source.lock();
    tcp::socket socket = co_await acceptor.async_accept(noting(error));
    if (source.expired()) break;
    if (error) {  // out of descriptors, most likely, until some client leaves
      asio::steady_timer pause(acceptor.get_executor(), kPause);
      co_await pause.async_wait(noting(error));
      continue;
    }
    error = socket.set_option(tcp::no_delay(true), error);
    accept(Descriptor(socket.release()));
  }
}

tcp::resolver::results_type resolve(asio::io_context& context, const std::string& address) {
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
  return tcp::resolver(context).resolve(host, port, tcp::resolver::numeric_service);
}

}  // namespace

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>(1)) {}
EventLoop::~EventLoop() = default;

void EventLoop::run_until(const std::function<bool()>& done) {
  context_->restart();
  while (!done()) {
    if (context_->run_one() == 0) throw Failure(proto::kind::kInternal, "nothing to wait for");
  }
}

void EventLoop::drain(std::chrono::milliseconds limit) {
  context_->restart();
  context_->run_for(limit);
}

void EventLoop::post(std::function<void()> action) { asio::post(*context_, std::move(action)); }

Subscription EventLoop::after(std::chrono::milliseconds delay, std::function<void()> action) {
  auto timer = std::make_shared<asio::steady_timer>(*context_, delay);
  timer->async_wait([source = std::weak_ptr(timer), action = std::move(action)](error_code) {
    if (!source.expired()) action();
  });
  return timer;
}

Subscription EventLoop::on_signals(std::initializer_list<int> signals,
                                   std::function<void()> action) {
  auto set = std::make_shared<asio::signal_set>(*context_);
  for (const int signal : signals) set->add(signal);
  spawn(*context_, await_signals(set, std::move(action)));
  return set;
}

Listener EventLoop::listen(const std::string& address, std::function<void(Descriptor)> accept) try {
  auto acceptor = std::make_shared<tcp::acceptor>(*context_, *resolve(*context_, address).begin());
  spawn(*context_, await_connections(acceptor, std::move(accept)));
  return {(std::ostringstream() << acceptor->local_endpoint()).str(), acceptor};
} catch (const boost::system::system_error& error) {
  throw Failure(proto::kind::kInvalid, "cannot listen on {}: {}", address, error.code().message());
}

Descriptor EventLoop::connect(const std::string& address) try {
  tcp::socket socket(*context_);
  asio::connect(socket, resolve(*context_, address));
  socket.set_option(tcp::no_delay(true));
  return Descriptor(socket.release());
} catch (const boost::system::system_error& error) {
  throw Failure(proto::kind::kUnavailable, "cannot reach a daemon at {}: {}", address,
                error.code().message());
}

}  // namespace headrace::io
