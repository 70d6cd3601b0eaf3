#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "daemon/server/session.hpp"

namespace headrace::server {

/// Everyone on the job socket. Clients that have shown a token have places, up to
/// `max_connections`. Strangers have places of their own, where the oldest makes way for the
/// newest, so that no number of them keeps a client out.
class Sessions {
 public:
  /// They may use that many descriptors in all.
  Sessions(const Session::Host& host, std::size_t descriptors)
      : host_(host), descriptors_(descriptors) {}

  void accept(io::Descriptor socket, std::string peer);
  /// Applies a new policy to those that are connected.
  void review();
  void clear();

  /// Less than `max_connections` if descriptors are short.
  [[nodiscard]] std::size_t places() const;

 private:
  using Serial = std::uint64_t;  // the order of arrival
  using Group = std::map<Serial, std::unique_ptr<Session>>;

  void admit(Serial serial);
  void check_times_soon();
  /// `action` may move its session to the other group.
  static void for_each(Group& group, void (Session::*action)());

  Session::Host host_;
  std::size_t descriptors_;
  Serial last_serial_ = 0;
  Group clients_;
  Group strangers_;  // before hello, or after being turned away
  io::Subscription next_check_;
};

}  // namespace headrace::server
