#include "daemon/server/call.hpp"

#include <utility>

#include "daemon/server/connection.hpp"

namespace headrace::server {
namespace {

using proto::Json;

/// These may stay open for hours, so they must not keep their client's further calls waiting.
bool waits_for_a_job(const std::string& method) {
  return method == "wait" || method == "watch" || method == "cancel";
}

}  // namespace

struct Call::State {
  [[nodiscard]] std::shared_ptr<Connection> listener() const {
    std::shared_ptr<Connection> found = connection.lock();
    return found && !found->is_closed() ? found : nullptr;
  }

  std::weak_ptr<Connection> connection;
  std::optional<Json> id;
  io::Subscription open;
  io::Subscription at_work;
};

Call::Call(Connection& connection, const proto::Request& request)
    : state_(std::make_shared<State>()) {
  state_->connection = connection.weak_from_this();
  state_->id = request.id;
  state_->open = connection.open_call();
  if (!waits_for_a_job(request.method)) state_->at_work = connection.start_work();
}

template <class Line>
void Call::answer(Line line_for) const {
  const std::shared_ptr<Connection> client = state_->listener();
  if (client && state_->open && state_->id) client->send(line_for(*state_->id));
  state_->at_work.reset();
  state_->open.reset();
}

void Call::succeed(Json result) const {
  answer([&](const Json& id) { return proto::result_line(id, std::move(result)); });
}

void Call::succeed_with_text(std::string result) const {
  answer([&](const Json& id) { return proto::result_line_of_text(id, std::move(result)); });
}

void Call::fail(const proto::Failure& failure, std::optional<proto::ErrorCode> code) const {
  answer([&](const Json& id) { return proto::error_line(id, failure, code); });
}

void Call::tell_progress(const Json& report) const {
  const std::shared_ptr<Connection> client = state_->listener();
  if (client && !client->is_congested())
    client->send(proto::request_line({{}, "progress", report}));
}

bool Call::is_abandoned() const { return !state_->listener(); }

io::Subscription Call::hold_input() const {
  const std::shared_ptr<Connection> client = state_->listener();
  return client ? client->hold_input() : nullptr;
}

}  // namespace headrace::server
