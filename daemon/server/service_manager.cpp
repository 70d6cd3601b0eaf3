#include "daemon/server/service_manager.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <utility>

#include "proto/text.hpp"

namespace headrace::server {
namespace {

using namespace std::chrono_literals;
using std::chrono::microseconds;

constexpr microseconds kLongestPause = 1s;
constexpr std::size_t kLongestStatus = 1024;

std::string variable(const char* name) {
  const char* const text = secure_getenv(name);
  return text != nullptr ? text : "";
}

std::optional<microseconds> watchdog_period() {
  const std::string watched = variable("WATCHDOG_PID");
  if (!watched.empty() && watched != std::to_string(::getpid())) return std::nullopt;
  const microseconds period(std::strtoll(variable("WATCHDOG_USEC").c_str(), nullptr, 10));
  return period > 0s ? std::optional(period) : std::nullopt;
}

}  // namespace

ServiceManager::ServiceManager(io::EventLoop& loop, std::function<std::string()> status)
    : loop_(&loop),
      status_(std::move(status)),
      address_(variable("NOTIFY_SOCKET")),
      watchdog_(watchdog_period()) {
  if (address_.empty()) return;
  if (address_.front() == '@') address_.front() = '\0';  // in the abstract namespace
  socket_ = io::Descriptor(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
}

void ServiceManager::starting() const { send("STATUS=Starting the workers\n"); }

void ServiceManager::ready() {
  if (!socket_) return;
  send("READY=1\n" + changed_status());
  beat();
}

void ServiceManager::reloading() const {
  const auto now = std::chrono::steady_clock::now().time_since_epoch();
  send(fmt::format("RELOADING=1\nMONOTONIC_USEC={}\n", now / 1us));
}

void ServiceManager::stopping() {
  timer_.reset();
  send("STOPPING=1\nSTATUS=Checkpointing the running jobs\n");
}

void ServiceManager::beat() {
  send((watchdog_ ? "WATCHDOG=1\n" : "") + changed_status());
  const microseconds pause = watchdog_ ? std::min(*watchdog_ / 2, kLongestPause) : kLongestPause;
  timer_ = loop_->after(std::chrono::ceil<std::chrono::milliseconds>(pause), [this] { beat(); });
}

std::string ServiceManager::changed_status() {
  // A line break in it would begin another assignment.
  const std::string status = proto::printable(proto::shortened(status_(), kLongestStatus));
  return std::exchange(shown_, status) == status ? "" : fmt::format("STATUS={}\n", status);
}

void ServiceManager::send(std::string_view message) const {
  if (!socket_ || message.empty()) return;
  sockaddr_un to{.sun_family = AF_UNIX};
  const std::size_t length = address_.copy(static_cast<char*>(to.sun_path), sizeof to.sun_path);
  // If this fails, the manager's own timeouts say so.
  TEMP_FAILURE_RETRY(::sendto(socket_.get(), message.data(), message.size(), MSG_NOSIGNAL,
                              reinterpret_cast<const sockaddr*>(&to),
                              offsetof(sockaddr_un, sun_path) + length));
}

}  // namespace headrace::server
