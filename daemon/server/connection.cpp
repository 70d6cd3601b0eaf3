#include "daemon/server/connection.hpp"

#include <utility>

namespace headrace::server {
namespace {

constexpr std::size_t kCongestedBytes = std::size_t{256} << 10;
/// Enough for many submits to share a commit, and few enough that other clients' come soon.
constexpr std::size_t kMostAtWork = 64;
constexpr std::chrono::milliseconds kBeforeProbe{500};

}  // namespace

Connection::Connection(io::EventLoop& loop, io::Descriptor socket, std::optional<io::Tls> tls,
                       std::size_t max_line, Handlers handlers)
    : handlers_(std::move(handlers)),
      channel_(loop, std::move(socket), max_line,
               {.on_line = handlers_.on_line,
                .on_end = [this](io::Channel::End end) { on_end(end); },
                .on_sent = [this] { regulate(); },
                .on_gone = handlers_.on_gone},
               std::move(tls)) {}

void Connection::send(std::string line) {
  if (closed_) return;
  if (channel_.unsent() > kMaxUnsentBytes) {
    handlers_.on_overflow();
    return;
  }
  channel_.send(std::move(line));
  regulate();
}

void Connection::probe() {
  if (!hung_up_ || probed_ || Clock::now() - last_active_ < kBeforeProbe) return;
  probed_ = true;
  // It means nothing before the next line of JSON, and a socket that is closed answers with a
  // reset.
  channel_.send(" ");
}

void Connection::close(std::chrono::milliseconds linger) {
  closed_ = true;
  channel_.close(linger);
}

bool Connection::is_congested() const { return channel_.unsent() > kCongestedBytes; }

Clock::duration Connection::idle_time() const {
  return open_calls_ > 0 ? Clock::duration::zero() : Clock::now() - last_active_;
}

io::Subscription Connection::count_in(std::size_t Connection::* counter) {
  ++(this->*counter);
  regulate();
  return {this, [weak = weak_from_this(), counter](void* /*self*/) {
            if (const std::shared_ptr<Connection> self = weak.lock()) {
              --((*self).*counter);
              self->last_active_ = Clock::now();
              self->regulate();
            }
          }};
}

void Connection::on_end(io::Channel::End end) {
  if (end != io::Channel::End::hung_up) {
    handlers_.on_unreadable(end);
    return;
  }
  // A client such as `nc` shuts its own side as soon as it has sent the last line.
  hung_up_ = true;
  last_active_ = Clock::now();
  regulate();
}

void Connection::regulate() {
  channel_.set_paused(holds_ > 0 || at_work_ >= kMostAtWork || is_congested());
  if (hung_up_ && open_calls_ == 0 && channel_.unsent() == 0) close();
}

}  // namespace headrace::server
