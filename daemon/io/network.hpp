#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "daemon/io/descriptor.hpp"
#include "daemon/io/event_loop.hpp"
#include "daemon/io/tls.hpp"

/// TCP. An address is HOST:PORT, and whatever takes one throws Failure.
namespace headrace::io {

class Stream;

/// What an address to listen on stands for.
struct Endpoint {
  std::string address;  // in digits
  bool is_loopback = false;
};
Endpoint resolve(const std::string& address);

struct Listener {
  std::string address;  // as bound, so with the port that 0 became
  Subscription accepting;
};
using Accept = std::function<void(Descriptor socket, std::string peer)>;
[[nodiscard]] Listener listen(EventLoop& loop, const Endpoint& endpoint, Accept accept);

/// Runs the loop until it is connected, or `abandon` holds and it gives nothing.
std::shared_ptr<Stream> dial(EventLoop& loop, const std::string& address,
                             const std::optional<Tls>& tls, const std::function<bool()>& abandon);

/// Lets the process open as many descriptors as it may, and returns how many that is.
std::size_t raise_descriptor_limit();

}  // namespace headrace::io
