#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "core/device/device.hpp"

namespace headrace {

/// A happens-before checker. Each stream and each host operation is an actor with a clock; the host
/// keeps a vector of what it has seen each reach. Whatever is issued follows all that the host has
/// seen, so an access races with any overlapping one, by another actor, that it has not.
class Checker {
 public:
  struct Access {
    const std::byte* begin;
    Index bytes;
    bool writes;
  };

  std::size_t new_actor();
  void touch(std::size_t actor, const Access& access);
  [[nodiscard]] Index clock_of(std::size_t actor) const;
  void observe(std::size_t actor, Index clock);

  [[nodiscard]] Index races() const { return races_; }

  /// Called before the host sees a stream reach an event. Streams are the first actors.
  std::function<void(std::size_t actor)> before_seeing;

 private:
  struct Unseen {
    Access access;
    std::size_t actor;
    Index clock;
  };

  mutable std::mutex mutex_;
  std::vector<Index> clocks_;
  std::vector<Unseen> unseen_;
  std::atomic<Index> races_ = 0;
};

/// The CPU device, reporting each copy and launch of float32 tiles to a checker. The host sees the
/// stream numbered `slow_stream` late, so that a missing wait for it cannot pass by luck.
std::unique_ptr<Device> checked_device(Checker& checker, std::optional<int> slow_stream = {});

}  // namespace headrace
