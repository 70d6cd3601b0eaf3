#include "core/stream/pumps.hpp"

#include <algorithm>
#include <utility>

namespace headrace {
namespace {

constexpr Index kMostAtOnce = 4 * kMiB;

template <class Work>
std::jthread reporting_to(Bell& bell, Work work) {
  return std::jthread([&bell, work = std::move(work)](const std::stop_token& stop) mutable {
    try {
      work(stop);
      bell.ring();
    } catch (...) {
      bell.fail(std::current_exception());
    }
  });
}

}  // namespace

Feed::Feed(const Pipe& pipe, Index skipped, std::shared_ptr<Ring> ring, Bell& bell)
    : ring_(std::move(ring)),
      bell_(&bell),
      thread_(reporting_to(bell, [this, pipe, skipped](const std::stop_token& stop) {
        pump(pipe, skipped, stop);
        has_ended_ = true;
      })) {}

void Feed::pump(const Pipe& pipe, Index skipped, const std::stop_token& stop) {
  PipeEnd end(pipe);
  for (Index left = skipped; left > 0;) {
    const Index count = end.read(ring_->run(0, std::min(left, kMostAtOnce)), stop);
    if (stop.stop_requested()) return;
    if (count == 0) {
      throw Error(ErrorKind::input, "{} ended after {} bytes, before the offset of {}", pipe.path,
                  skipped - left, skipped);
    }
    left -= count;
  }
  while (bell_->wait([this] { return ring_->filled < ring_->limit(); }, stop)) {
    const Index filled = ring_->filled;
    const Bytes room = ring_->run(filled, std::min(ring_->limit(), filled + kMostAtOnce));
    const Index count = end.read(room, stop);
    if (count == 0) return;
    ring_->let_go(room.first(count));
    ring_->filled += count;
    bell_->ring();
  }
}

Sink sink_into(const Pipe& pipe) {
  return std::bind_front(&PipeEnd::write, std::make_shared<PipeEnd>(pipe));
}

Drain::Drain(Sink sink, Bell& bell)
    : bell_(&bell),
      thread_(
          reporting_to(bell, [this, sink = std::move(sink)](const std::stop_token& stop) mutable {
            pump(std::exchange(sink, nullptr), stop);
            has_ended_ = true;
          })) {}

void Drain::attach(std::shared_ptr<Ring> ring, std::string header) {
  ring->drained = 0;
  const std::scoped_lock lock(mutex_);
  source_ = {std::move(ring), std::move(header)};
}

void Drain::close() {
  is_closing_ = true;
  bell_->ring();
}

void Drain::finish() {
  close();
  bell_->wait([this] { return has_ended_.load(); });
}

Drain::Source Drain::source() const {
  const std::scoped_lock lock(mutex_);
  return source_;
}

void Drain::pump(const Sink& sink, const std::stop_token& stop) {
  sink({}, stop);
  const auto has_work = [this] {
    const std::shared_ptr<Ring> ring = source().ring;
    return is_closing_ || (ring && ring->drained < ring->filled);
  };
  if (!bell_->wait(has_work, stop)) return;
  const auto [ring, header] = source();
  sink(std::as_bytes(std::span(header)), stop);
  while (ring && bell_->wait(has_work, stop) && ring->drained < ring->filled) {
    const Index drained = ring->drained;
    const Bytes ready = ring->run(drained, std::min<Index>(ring->filled, drained + kMostAtOnce));
    sink(ready, stop);
    ring->let_go(ready);
    ring->drained += std::ssize(ready);
    bell_->ring();
  }
}

}  // namespace headrace
