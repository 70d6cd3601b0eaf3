#include "daemon/io/channel.hpp"

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "daemon/io/stream.hpp"

namespace headrace::io {
namespace {

using Clock = asio::steady_timer::clock_type;

constexpr std::size_t kSmallestRead = 2048;  // all that an idle connection holds
constexpr std::size_t kLargestRead = std::size_t{64} << 10;
constexpr int kLinesInATurn = 8;

/// What has been read, and not yet taken as lines.
class Inbox {
 public:
  /// The next line with its newline, or nothing if that has not come.
  std::string_view take_line() {
    const std::size_t newline = text_.find('\n', searched_);
    searched_ = newline == std::string::npos ? text_.size() : newline + 1;
    if (newline == std::string::npos) return {};
    const std::size_t first = std::exchange(taken_, searched_);
    return std::string_view(text_).substr(first, taken_ - first);
  }
  [[nodiscard]] std::string_view rest() const { return std::string_view(text_).substr(taken_); }

  /// For a read, after `take_line` has given nothing.
  asio::mutable_buffer make_room() {
    text_.erase(0, std::exchange(taken_, 0));
    searched_ = text_.size();
    const std::size_t room = std::clamp(std::max(searched_, backlog_), kSmallestRead, kLargestRead);
    text_.resize(searched_ + room);
    if (searched_ == 0 && text_.capacity() > 2 * room) text_.shrink_to_fit();
    return {text_.data() + searched_, room};
  }
  void keep(std::size_t bytes_read) {
    backlog_ = searched_ + bytes_read == text_.size() ? 2 * bytes_read : 0;
    text_.resize(searched_ + bytes_read);
  }

 private:
  std::string text_;
  std::size_t taken_ = 0;
  std::size_t searched_ = 0;
  std::size_t backlog_ = 0;  // a guess at what waits behind a read that filled its room
};

}  // namespace

/// Shared by the handle and three tasks.
struct Channel::State {
  State(std::shared_ptr<Stream> opened, std::size_t limit, Handlers callbacks)
      : stream(std::move(opened)),
        changed(stream->socket().get_executor(), Clock::time_point::max()),
        max_line(limit),
        handlers(std::move(callbacks)) {}

  auto wait_for_change() { return changed.async_wait(noting(ignored)); }
  void announce_change() { changed.cancel(); }

  asio::awaitable<End> deliver_lines() {
    std::optional<std::string> reason = co_await stream->open();
    if (reason) {
      fault = std::move(*reason);
      co_return End::not_opened;
    }
    Inbox inbox;
    error_code error;
    for (int in_a_row = 0; !closed && !error;) {
      if (paused) {
        co_await wait_for_change();
        continue;
      }
      const std::string_view line = inbox.take_line();
      if ((line.empty() ? inbox.rest().size() : line.size() - 1) > max_line) {
        co_return End::line_too_long;
      }
      if (line.empty()) {
        in_a_row = 0;
        const std::size_t bytes = co_await stream->read(inbox.make_room(), error);
        inbox.keep(bytes);
      } else {
        handlers.on_line(line);
        if (++in_a_row % kLinesInATurn != 0) continue;
        co_await asio::post(changed.get_executor(), asio::use_awaitable);
      }
    }
    // The last line may lack its newline.
    if (!closed && error == asio::error::eof && !inbox.rest().empty()) {
      handlers.on_line(inbox.rest());
    }
    co_return End::hung_up;
  }

  static Task read(std::shared_ptr<State> self) {
    const End end = co_await self->deliver_lines();
    if (!self->closed) self->handlers.on_end(end);

    // Closing over unread input resets the connection, which may lose our last words.
    co_await self->stream->discard_input();
    self->reading = false;
    self->announce_change();

    // A peer that has stopped sending may still be listening, until the connection is reset.
    co_await self->stream->socket().async_wait(Socket::wait_error, noting(self->ignored));
    self->release();
  }

  static Task write(std::shared_ptr<State> self) {
    error_code error;
    while (!error && !(self->closed && self->outbox.empty())) {
      if (self->outbox.empty()) {
        co_await self->wait_for_change();
        continue;
      }
      const std::string batch = std::exchange(self->outbox, {});
      self->in_flight = batch.size();
      co_await self->stream->write(asio::buffer(batch), error);
      self->in_flight = 0;
      if (error) self->outbox.clear();
      self->writable = !error;
      if (!self->closed) self->handlers.on_sent();
    }
    if (!error) co_await self->stream->finish();
    self->writable = false;
    self->announce_change();
  }

  /// Cuts off a peer that is still sending, or not reading, long after the channel was closed.
  static Task linger(std::shared_ptr<State> self) {
    while (!self->closed ||
           ((self->reading || self->writable) && Clock::now() < self->changed.expiry())) {
      co_await self->wait_for_change();
    }
    // One turn more, in which the writer can hand over what fits in the socket.
    co_await asio::post(self->changed.get_executor(), asio::use_awaitable);
    self->release();
  }

  void release() {
    closed = true;
    ignored = stream->socket().close(ignored);
    announce_change();
    if (const auto on_gone = std::exchange(handlers.on_gone, {})) on_gone();
  }

  std::shared_ptr<Stream> stream;
  asio::steady_timer changed;  // stands in for a condition variable, and expires with the linger
  std::size_t max_line;
  Handlers handlers;
  std::string outbox;
  std::string fault;
  std::size_t in_flight = 0;
  error_code ignored;
  bool paused = false;
  bool reading = true;
  bool writable = true;
  bool closed = false;
};

Channel::Channel(EventLoop& loop, Descriptor socket, std::size_t max_line, Handlers handlers,
                 std::optional<Tls> tls)
    : Channel(loop,
              std::make_shared<Stream>(adopt(loop.context(), std::move(socket)), std::move(tls)),
              max_line, std::move(handlers)) {}

Channel::Channel(EventLoop& loop, std::shared_ptr<Stream> stream, std::size_t max_line,
                 Handlers handlers)
    : state_(std::make_shared<State>(std::move(stream), max_line, std::move(handlers))) {
  for (const auto task : {State::read, State::write, State::linger}) {
    spawn(loop.context(), task(state_));
  }
}

Channel::~Channel() {
  state_->handlers.on_gone = nullptr;
  close();
}

void Channel::set_max_line(std::size_t bytes) { state_->max_line = bytes; }

void Channel::set_paused(bool paused) {
  if (std::exchange(state_->paused, paused) && !paused) state_->announce_change();
}

void Channel::send(std::string text) {
  if (state_->closed || !state_->writable) return;
  if (!state_->outbox.empty()) {
    state_->outbox += text;
    return;
  }
  state_->outbox = std::move(text);
  state_->announce_change();
}

std::size_t Channel::unsent() const { return state_->outbox.size() + state_->in_flight; }

const std::string& Channel::fault() const { return state_->fault; }

// NOLINTNEXTLINE(bugprone-exception-escape): moving a timer never fails.
void Channel::close(std::chrono::milliseconds linger) noexcept {
  state_->closed = true;
  state_->changed.expires_at(std::min(state_->changed.expiry(), Clock::now() + linger));
}

}  // namespace headrace::io
