#include "daemon/io/event_loop.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>

#include "daemon/io/coroutine.hpp"
#include "proto/failure.hpp"

namespace headrace::io {
namespace {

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

}  // namespace headrace::io
