#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/server/call.hpp"
#include "daemon/server/connection.hpp"
#include "daemon/server/log.hpp"
#include "daemon/server/policy.hpp"

namespace headrace::server {

class Methods;

/// One client: turns its lines into calls, once it has shown a token.
class Session {
 public:
  /// What all sessions share, and what outlives them.
  struct Host {
    io::EventLoop* loop;
    Log* log;
    Methods* methods;
    const Policy* policy;
  };
  struct Events {
    std::function<void()> on_hello;  // throws Failure if there is no place for the client
    std::function<void()> on_turned_away;
    std::function<void()> on_gone;  // may destroy the session
  };

  Session(const Host& host, io::Descriptor socket, std::string peer, Events events);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Applies the policy afresh: after a reload, the token may mean nothing.
  void review();
  /// Ends a session that has been silent for too long.
  void check_time();
  /// Closes the socket without waiting for the client to read why.
  void cut_off(const proto::Failure& failure, Event::Severity severity);

 private:
  void receive(std::string_view line);
  void greet(const proto::Request& request);
  void dispatch(const proto::Request& request, const std::optional<proto::Failure>& repeated_key);
  void on_unreadable(io::Channel::End end);
  void turn_away(const proto::Json& id, const proto::Failure& failure, proto::ErrorCode code,
                 Event::Severity severity = Event::Severity::debug);
  void note(Event::Severity severity, std::string_view what) const;

  Host host_;
  std::string peer_;
  Events events_;
  TokenDigest digest_{};
  std::optional<Identity> identity_;
  std::shared_ptr<Connection> connection_;
};

}  // namespace headrace::server
