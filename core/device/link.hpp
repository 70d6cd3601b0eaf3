#pragma once

#include <memory>
#include <stdexcept>

#include "core/array/workspace.hpp"
#include "core/device/device.hpp"

namespace headrace {

/// The system will not move data that way. It can still be staged, so this fails no job.
struct PathRefused : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A file that cuFile reads into device memory.
class DeviceFile {
 public:
  virtual ~DeviceFile() = default;

  /// Blocks until all the bytes are there, or throws PathRefused. Returns whether they came by
  /// GPUDirect, rather than in compatibility mode. Many threads may call it at once.
  virtual bool read(Index offset, Bytes on_device) = 0;
};

/// The ways to a device that need no staging buffer. Any thread may call.
class Link {
 public:
  enum class Use : std::uint8_t { copies_read, kernels_write };

  virtual ~Link() = default;

  /// Pins whole pages, none of them pinned already, for as long as the result lives. Both ends take
  /// milliseconds. Throws PathRefused.
  virtual Memory pin(Bytes pages, Use use) = 0;
  /// Costs nothing until the first read. The descriptor and the link must outlive the file.
  virtual std::unique_ptr<DeviceFile> open(int descriptor) = 0;
};

std::unique_ptr<Link> open_link(Device& device);

}  // namespace headrace
