#include "core/device/cpu/cpu_device.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstring>
#include <fstream>
#include <future>
#include <limits>
#include <system_error>
#include <utility>

#include "core/array/strided_copy.hpp"
#include "core/base/bus_guard.hpp"
#include "core/base/cgroup.hpp"
#include "core/base/error.hpp"

namespace headrace {
namespace {

using Clock = std::chrono::steady_clock;

class CpuEvent final : public Event {
 public:
  explicit CpuEvent(std::shared_future<Clock::time_point> passed) : passed_(std::move(passed)) {}

  void wait() const override { passed_.get(); }
  [[nodiscard]] double seconds_since(const Event& earlier) const override {
    const auto& since = dynamic_cast<const CpuEvent&>(earlier);
    return std::chrono::duration<double>(passed_.get() - since.passed_.get()).count();
  }

 private:
  std::shared_future<Clock::time_point> passed_;
};

class CpuStream final : public Stream {
 public:
  explicit CpuStream(ThreadPool& cores) : cores_(&cores) {}

  void copy(std::byte* to, const std::byte* from, Index bytes) override {
    enqueue([this, to, from, bytes] {
      constexpr Index kPart = 512 * kKiB;
      cores_->parallel_for(ceil_div(bytes, kPart), [&](Index part) {
        const Index at = part * kPart;
        // A registered file's pages are not really pinned here, so they can vanish.
        if (!without_bus_error(
                [&] { std::memcpy(to + at, from + at, std::min(kPart, bytes - at)); })) {
          throw Error(ErrorKind::input, "an input changed while the job ran: it was cut short");
        }
      });
    });
  }

  void copy_box(std::byte* to, const std::byte* from, const BoxCopy& shape) override {
    enqueue([to, from, shape] { shape(to, from, strided_copy); });
  }

  void launch(const Kernel& kernel, const Launch& launch) override {
    enqueue(
        [this, &kernel, launch] { dynamic_cast<const CpuKernel&>(kernel).run(launch, *cores_); });
  }

  std::unique_ptr<Event> record() override {
    const auto passed = std::make_shared<std::promise<Clock::time_point>>();
    auto event = std::make_unique<CpuEvent>(passed->get_future());
    queue_.post([this, passed] {
      if (failure_) {
        passed->set_exception(std::exchange(failure_, nullptr));
      } else {
        passed->set_value(Clock::now());
      }
    });
    return event;
  }

 private:
  void enqueue(std::function<void()> work) {
    queue_.post([this, work = std::move(work)] {
      try {
        work();
      } catch (...) {
        failure_ = std::current_exception();
      }
    });
  }

  ThreadPool* cores_;
  std::exception_ptr failure_;  // for the next event to report
  ThreadPool queue_{"cpu-stream", 1};
};

Index available_memory() {
  std::ifstream meminfo("/proc/meminfo");
  std::string key;
  Index kibibytes = 0;
  while (meminfo >> key >> kibibytes) {
    if (key == "MemAvailable:") return kibibytes * kKiB;
    meminfo.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  throw Error(ErrorKind::device, "/proc/meminfo does not say how much memory is available");
}

class CpuDevice final : public Device {
 public:
  explicit CpuDevice(std::string_view reason)
      : traits_{.name = "cpu",
                .description =
                    fmt::format("{} cores{}{}", cores_.size(), reason.empty() ? "" : "; ", reason),
                // The other half is for the host budget and the page cache.
                .free_bytes = within_memory_limit(available_memory(), 2),
                .max_streams = 32,
                .operations_per_second = 5e10} {}

  [[nodiscard]] const DeviceTraits& traits() const override { return traits_; }

  Memory allocate(Index bytes) override { return reserve_host_memory(bytes); }
  Memory allocate_pinned(Index bytes) override { return allocate(bytes); }
  /// Each stream's own thread works on its kernels, so none waits for another's.
  std::unique_ptr<Stream> make_stream(Urgency /*urgency*/) override {
    return std::make_unique<CpuStream>(cores_);
  }

 private:
  ThreadPool cores_{"cpu-compute", available_cores()};
  DeviceTraits traits_;
};

}  // namespace

Memory reserve_host_memory(Index bytes) {
  if (bytes == 0) return nullptr;
  void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (block == MAP_FAILED) {
    throw Error(ErrorKind::budget, "cannot reserve {} of memory: {}", size_flag(bytes),
                std::generic_category().message(errno));
  }
  // Kernels stride across tiles, and would miss the TLB at every row. It is only advice.
  madvise(block, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(block), [bytes](std::byte* data) { munmap(data, bytes); }};
}

std::unique_ptr<Device> open_cpu_device(std::string_view reason) {
  return std::make_unique<CpuDevice>(reason);
}

}  // namespace headrace
