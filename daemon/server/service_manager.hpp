#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/io/descriptor.hpp"
#include "daemon/io/event_loop.hpp"

namespace headrace::server {

/// Keeps systemd informed, by the protocol of sd_notify(3). Without $NOTIFY_SOCKET it does nothing.
class ServiceManager {
 public:
  /// `status` gives the line that `systemctl status` shows once the daemon is ready.
  ServiceManager(io::EventLoop& loop, std::function<std::string()> status);

  void starting() const;
  /// After the start, and after each reload. From now on the loop itself feeds the watchdog, so a
  /// daemon that could answer no client is restarted.
  void ready();
  void reloading() const;
  void stopping();

 private:
  void beat();
  [[nodiscard]] std::string changed_status();
  void send(std::string_view message) const;

  io::EventLoop* loop_;
  std::function<std::string()> status_;
  std::string address_;
  io::Descriptor socket_;
  std::optional<std::chrono::microseconds> watchdog_;
  std::string shown_;
  io::Subscription timer_;
};

}  // namespace headrace::server
