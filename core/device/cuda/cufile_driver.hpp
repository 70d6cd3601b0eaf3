#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "core/device/link.hpp"

namespace headrace {

/// cuFile, which is loaded at the first read, so that a worker starts without it.
class CuFileDriver {
 public:
  explicit CuFileDriver(int ordinal);
  CuFileDriver(const CuFileDriver&) = delete;
  CuFileDriver& operator=(const CuFileDriver&) = delete;
  ~CuFileDriver();

  std::unique_ptr<DeviceFile> open(int descriptor);

 private:
  class Session;
  class OpenFile;

  /// Throws PathRefused, with the same reason every time.
  Session& session();

  int ordinal_;
  std::mutex mutex_;
  std::unique_ptr<Session> session_;
  std::string refusal_;
};

}  // namespace headrace
