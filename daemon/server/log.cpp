#include "daemon/server/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/socket.h>

#include <array>
#include <nlohmann/json.hpp>

#include "proto/failure.hpp"
#include "proto/text.hpp"

namespace headrace::server {
namespace {

using proto::Json;

constexpr std::size_t kLongestMessage = 4096;
constexpr std::size_t kLongestPrintedLine = std::size_t{16} << 20;
constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                             spdlog::level::err};
constexpr const char* kTextPattern = "%Y-%m-%dT%H:%M:%S.%e%z %l: %v";
constexpr const char* kJsonPattern = R"({"time":"%Y-%m-%dT%H:%M:%S.%e%z","level":"%l",%v)";

std::string as_text(const Event& event, const std::string& message) {
  return proto::printable(event.token.empty() ? message
                                              : fmt::format("[{}] {}", event.token, message));
}

/// The rest of the object that the pattern opens. In ASCII, so that no reader finds a line break.
std::string as_json(const Event& event, const std::string& message) {
  Json fields = Json::object();
  if (!event.job.empty()) fields["job"] = event.job;
  if (!event.token.empty()) fields["token"] = event.token;
  fields["message"] = message;
  return fields.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace).substr(1);
}

}  // namespace

Log::Log(io::EventLoop& loop, const Config& config)
    : logger_(std::make_unique<spdlog::logger>("headrace",
                                               std::make_shared<spdlog::sinks::stderr_sink_st>())),
      printed_(loop, open_inlet(), kLongestPrintedLine,
               {.on_line = [this](std::string_view line) { relay(line); },
                .on_end =
                    [this](io::Channel::End end) {
                      if (end != io::Channel::End::hung_up) warn("the workers' output is not text");
                    }}) {
  configure(config);
}

Log::~Log() = default;

void Log::configure(const Config& config) {
  is_json_ = config.log_format == "json";
  logger_->set_pattern(is_json_ ? kJsonPattern : kTextPattern);
  logger_->set_level(spdlog::level::from_str(config.log_level));
}

void Log::write(const Event& event) {
  const spdlog::level::level_enum level = kLevels.at(static_cast<std::size_t>(event.severity));
  if (!logger_->should_log(level)) return;
  const std::string message = proto::shortened(event.message, kLongestMessage);
  logger_->log(level, "{}", is_json_ ? as_json(event, message) : as_text(event, message));
}

io::Descriptor Log::open_inlet() {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw proto::Failure::from_errno(proto::kind::kUnavailable, "cannot make a socket pair");
  }
  inlet_ = io::Descriptor(ends[1]);
  return io::Descriptor(ends[0]);
}

void Log::relay(std::string_view line) {
  if (line.ends_with('\n')) line.remove_suffix(1);
  if (!line.empty()) warn(fmt::format("a worker printed: {}", line));
}

}  // namespace headrace::server
