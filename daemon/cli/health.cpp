#include "daemon/cli/commands.hpp"
#include "daemon/cli/environment.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/io/channel.hpp"
#include "daemon/io/network.hpp"
#include "proto/defaults.hpp"

#include <nlohmann/json.hpp>

namespace headrace::cli {
namespace {

using proto::Failure;
using proto::kind::kUnavailable;

constexpr std::chrono::seconds kPatience{5};
constexpr std::size_t kLongestLine = 1024;

/// The first line of the answer to GET /readyz, or what has come of it in time.
std::string status_line(const std::string& address) {
  io::EventLoop loop;
  std::optional<std::string> line;
  const auto settle = [&](std::string_view text) { line = line.value_or(std::string(text)); };
  const io::Subscription deadline = loop.after(kPatience, [&] { settle(""); });
  auto stream = io::dial(loop, address, std::nullopt, [&] { return line.has_value(); });
  if (!stream) return {};
  io::Channel channel(loop, std::move(stream), kLongestLine,
                      {.on_line = settle, .on_end = [&](io::Channel::End) { settle(""); }});
  channel.send("GET /readyz HTTP/1.0\r\n\r\n");
  loop.run_until([&] { return line.has_value(); });
  return *line;
}

void require_ready(const std::string& address) {
  const std::string line = status_line(address);
  if (line.starts_with("HTTP/1.0 200 ")) return;
  if (line.starts_with("HTTP/1.0 503 ")) {
    throw Failure(kUnavailable, "the daemon at {} is not ready to run jobs", address);
  }
  throw Failure(kUnavailable, "no daemon's HTTP port answered at {}", address);
}

}  // namespace

Exit health(const Arguments& arguments) {
  try {
    require_ready(daemon_settings(arguments).value("http", proto::kDefaultHttp));
  } catch (const Failure& failure) {
    if (failure.kind != kUnavailable) throw;
    print_failure(failure);
    if (arguments.json) print_json({{"ready", false}, {"error", failure.to_json()}});
    return Exit::failed;  // which is "unhealthy" to a container engine
  }
  arguments.json ? print_json({{"ready", true}}) : print("ready\n");
  return Exit::done;
}

}  // namespace headrace::cli
