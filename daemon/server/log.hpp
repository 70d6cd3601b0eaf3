#pragma once

#include <memory>
#include <string>

#include "daemon/io/channel.hpp"
#include "daemon/server/config.hpp"
#include "daemon/server/event.hpp"

namespace spdlog {
class logger;  // NOLINT(readability-identifier-naming): spdlog's name.
}

namespace headrace::server {

/// Standard error, with one line for each event, whatever its message holds.
class Log {
 public:
  Log(io::EventLoop& loop, const Config& config);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log();

  void configure(const Config& config);
  void write(const Event& event);
  void info(std::string message) { write({Event::Severity::info, std::move(message)}); }
  void warn(std::string message) { write({Event::Severity::warning, std::move(message)}); }
  void error(std::string message) { write({Event::Severity::error, std::move(message)}); }

  /// A descriptor to be the workers' standard error. Each line of it becomes a warning.
  [[nodiscard]] int inlet() const { return inlet_.get(); }

 private:
  io::Descriptor open_inlet();
  void relay(std::string_view line);

  std::unique_ptr<spdlog::logger> logger_;
  bool is_json_ = false;
  io::Descriptor inlet_;
  io::Channel printed_;
};

}  // namespace headrace::server
