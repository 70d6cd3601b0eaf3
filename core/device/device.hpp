#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/array/box_copy.hpp"
#include "core/device/kernel.hpp"

namespace headrace {

inline constexpr bool kCudaBuilt = HEADRACE_CUDA;

class CudaDevice;

/// Owns a block that is aligned for any tile.
using Memory = std::unique_ptr<std::byte, std::function<void(std::byte*)>>;

/// Ordinary memory. Pages are only taken when first touched, so an unused budget costs nothing.
Memory reserve_host_memory(Index bytes);

/// A point in a stream. It must not outlive its device.
class Event {
 public:
  virtual ~Event() = default;

  /// Blocks until the stream has passed it, and throws if the device failed on the way.
  virtual void wait() const = 0;
  /// By the device's clock. The stream has passed both events.
  [[nodiscard]] virtual double seconds_since(const Event& earlier) const = 0;
};

/// Runs what it is given in order. Every call but `catch_up` returns at once.
class Stream {
 public:
  virtual ~Stream() = default;

  /// From pinned memory to the device, or back.
  virtual void copy(std::byte* to, const std::byte* from, Index bytes) = 0;
  /// The same for a box that is dense only in pinned memory.
  virtual void copy_box(std::byte* to, const std::byte* from, const BoxCopy& shape) = 0;
  virtual void launch(const Kernel& kernel, const Launch& launch) = 0;
  virtual std::unique_ptr<Event> record() = 0;
  /// Returns as soon as it has run what it was given so far. It may spin, so that should be little.
  virtual void catch_up() { record()->wait(); }
};

/// Where the kernels of several streams are ready at once, a GPU starts the more urgent first.
enum class Urgency : std::uint8_t { ordinary, raised, highest };

struct DeviceTraits {
  std::string name;
  std::string description;
  Index free_bytes = 0;
  int max_streams = 0;               // that run independently of one another
  double operations_per_second = 0;  // rough, and fixed for a back end: plans depend on it
  int device_count = 1;              // of its back end, on this host
};

class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceTraits& traits() const = 0;
  /// Null for the CPU back end.
  virtual CudaDevice* cuda() { return nullptr; }

  virtual Memory allocate(Index bytes) = 0;
  /// Host memory that streams copy without a bounce, and that kernels can write.
  virtual Memory allocate_pinned(Index bytes) = 0;
  virtual std::unique_ptr<Stream> make_stream(Urgency urgency) = 0;
};

/// Opens "auto", "cpu", "cuda" or "cuda:N". Only "auto" falls back, and its description says why.
std::unique_ptr<Device> open_device(const std::string& name);

}  // namespace headrace
