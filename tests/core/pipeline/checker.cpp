#include "tests/core/pipeline/checker.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "core/device/cpu/cpu_device.hpp"

namespace headrace {

std::size_t Checker::new_actor() {
  const std::scoped_lock lock(mutex_);
  clocks_.push_back(0);
  return clocks_.size() - 1;
}

void Checker::touch(std::size_t actor, const Access& access) {
  const std::scoped_lock lock(mutex_);
  races_ += std::ranges::count_if(unseen_, [&](const Unseen& other) {
    return other.actor != actor && (access.writes || other.access.writes) &&
           access.begin < other.access.begin + other.access.bytes &&
           other.access.begin < access.begin + access.bytes;
  });
  unseen_.push_back({access, actor, ++clocks_[actor]});
}

Index Checker::clock_of(std::size_t actor) const {
  const std::scoped_lock lock(mutex_);
  return clocks_[actor];
}

void Checker::observe(std::size_t actor, Index clock) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(unseen_, [&](const Unseen& u) { return u.actor == actor && u.clock <= clock; });
}

namespace {

struct Actor {
  Checker* checker;
  std::size_t number;
  bool slow;
};

class CheckedEvent final : public Event {
 public:
  CheckedEvent(std::unique_ptr<Event> inner, const Actor& actor)
      : inner_(std::move(inner)), actor_(actor), clock_(actor.checker->clock_of(actor.number)) {}

  void wait() const override {
    inner_->wait();
    if (actor_.slow) std::this_thread::sleep_for(std::chrono::microseconds(500));
    if (actor_.checker->before_seeing) actor_.checker->before_seeing(actor_.number);
    actor_.checker->observe(actor_.number, clock_);
  }
  [[nodiscard]] double seconds_since(const Event& earlier) const override {
    return inner_->seconds_since(*dynamic_cast<const CheckedEvent&>(earlier).inner_);
  }

 private:
  std::unique_ptr<Event> inner_;
  Actor actor_;
  Index clock_;
};

class CheckedStream final : public Stream {
 public:
  CheckedStream(std::unique_ptr<Stream> inner, const Actor& actor)
      : inner_(std::move(inner)), actor_(actor) {}

  void copy(std::byte* to, const std::byte* from, Index bytes) override {
    touch({from, bytes, false});
    touch({to, bytes, true});
    inner_->copy(to, from, bytes);
  }

  void copy_box(std::byte* to, const std::byte* from, const BoxCopy& shape) override {
    touch_rows(to, from, shape.stretches(), shape.element_bytes());
    inner_->copy_box(to, from, shape);
  }

  void launch(const Kernel& kernel, const Launch& launch) override {
    for (const TileView& input : launch.inputs) touch(hull(input, false));
    if (launch.last) touch(hull(launch.result, true));
    if (launch.state != nullptr) touch({launch.state, hull(launch.result, true).bytes, true});
    touch({launch.scratch.data(), std::ssize(launch.scratch), true});
    inner_->launch(kernel, launch);
  }

  std::unique_ptr<Event> record() override {
    return std::make_unique<CheckedEvent>(inner_->record(), actor_);
  }

 private:
  static Checker::Access hull(const TileView& view, bool writes) {
    Checker::Access access{view.data, sizeof(float), writes};
    for (Axis axis = 0; axis < view.box.size(); ++axis) {
      const Index reach = (view.box[axis].count - 1) * view.strides[axis] * Index{sizeof(float)};
      if (reach < 0) access.begin += reach;
      access.bytes += std::abs(reach);
    }
    return access;
  }

  void touch_rows(const std::byte* to, const std::byte* from,
                  std::span<const BoxCopy::Stretch> stretches, Index size) const {
    const auto [count, to_stride, from_stride] =
        stretches.empty() ? BoxCopy::Stretch{} : stretches.front();
    if (to_stride == 1 && from_stride == 1) {
      touch({from, count * size, false});
      touch({to, count * size, true});
      return;
    }
    for (Index i = 0; i < count; ++i) {
      touch_rows(to + (i * to_stride * size), from + (i * from_stride * size), stretches.subspan(1),
                 size);
    }
  }

  void touch(const Checker::Access& access) const {
    if (access.bytes > 0) actor_.checker->touch(actor_.number, access);
  }

  std::unique_ptr<Stream> inner_;
  Actor actor_;
};

class CheckedDevice final : public Device {
 public:
  CheckedDevice(Checker& checker, std::optional<int> slow_stream)
      : checker_(&checker), slow_stream_(slow_stream) {}

  [[nodiscard]] const DeviceTraits& traits() const override { return inner_->traits(); }

  /// Full of NaN, so that reading what nothing wrote shows in the result.
  Memory allocate(Index bytes) override {
    Memory memory = inner_->allocate(bytes);
    std::fill_n(memory.get(), bytes, std::byte{0xFF});
    return memory;
  }
  Memory allocate_pinned(Index bytes) override { return allocate(bytes); }

  std::unique_ptr<Stream> make_stream(Urgency urgency) override {
    return std::make_unique<CheckedStream>(
        inner_->make_stream(urgency),
        Actor{checker_, checker_->new_actor(), streams_++ == slow_stream_});
  }

 private:
  std::unique_ptr<Device> inner_ = open_cpu_device();
  Checker* checker_;
  std::optional<int> slow_stream_;
  int streams_ = 0;
};

}  // namespace

std::unique_ptr<Device> checked_device(Checker& checker, std::optional<int> slow_stream) {
  return std::make_unique<CheckedDevice>(checker, slow_stream);
}

}  // namespace headrace
