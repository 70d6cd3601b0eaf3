#pragma once

#include <memory>
#include <optional>
#include <string>

#include "daemon/io/event_loop.hpp"
#include "proto/rpc.hpp"

namespace headrace::server {

class Connection;

/// A client's call, to be answered now or later. Copies are the same call, which is open until it
/// is answered or the last of them has gone.
class Call {
 public:
  Call(Connection& connection, const proto::Request& request);

  void succeed(proto::Json result) const;
  /// With a result that is already one line of JSON.
  void succeed_with_text(std::string result) const;
  void fail(const proto::Failure& failure, std::optional<proto::ErrorCode> code = {}) const;
  /// Skipped for a client that is behind with its reading; the next says it all again.
  void tell_progress(const proto::Json& report) const;

  /// Whether its client has gone.
  [[nodiscard]] bool is_abandoned() const;
  /// No more lines are taken from its client while the result lives.
  [[nodiscard]] io::Subscription hold_input() const;

 private:
  struct State;

  template <class Line>
  void answer(Line line_for) const;

  std::shared_ptr<State> state_;
};

}  // namespace headrace::server
