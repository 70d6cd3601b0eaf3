#include "daemon/cli/remote.hpp"

#include <csignal>

#include "daemon/cli/environment.hpp"
#include "daemon/cli/job_source.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/io/network.hpp"
#include "daemon/server/token.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

namespace kind = proto::kind;
using proto::Failure;
using proto::Json;
using namespace std::chrono_literals;

constexpr double kReconnectSeconds = 60;
constexpr std::chrono::milliseconds kHelloTime = 30s;  // to connect, shake hands and be greeted
constexpr std::chrono::milliseconds kBetweenTries = 250ms;
/// For a daemon that a script has started on the line before, and that does not listen yet.
constexpr std::chrono::milliseconds kStartTime = 1s;
/// A call that was open for so long had found the daemon well, so its loss is a new one.
constexpr std::chrono::milliseconds kSettled = 1s;

std::string find_token(const Arguments& arguments) {
  if (arguments.token_file) return server::read_token(*arguments.token_file);
  if (const auto token = variable_for("token")) return *token;
  if (const auto file = variable_for("token_file")) return server::read_token(*file);
  try {
    const auto state = variable_for("state");
    return server::read_token(
        server::token_file(state ? *state : server::default_state_folder().string()));
  } catch (Failure& failure) {
    failure.message += "; give --token-file or set HEADRACE_TOKEN";
    throw;
  }
}

std::optional<io::Tls> tls_for(const Arguments& arguments) {
  if (!arguments.tls && !arguments.ca_file) return std::nullopt;
  return io::Tls::for_client(arguments.ca_file);
}

double reconnect_seconds(const Arguments& arguments) {
  return checked_flags(arguments, {{"reconnect", proto::rules::duration(0)}})
      .value("reconnect", kReconnectSeconds);
}

/// Turns true after a time.
class Alarm {
 public:
  Alarm(io::EventLoop& loop, std::chrono::milliseconds time)
      : timer_(loop.after(time, [this] { has_rung_ = true; })) {}
  [[nodiscard]] bool has_rung() const { return has_rung_; }

 private:
  bool has_rung_ = false;
  io::Subscription timer_;
};

}  // namespace

Remote::Remote(const Arguments& arguments)
    : arguments_(&arguments),
      tls_(tls_for(arguments)),
      reconnect_time_(reconnect_seconds(arguments)),
      signals_(loop_.on_signals({SIGINT}, [this] { interrupted_ = true; })) {
  for (const auto began = Clock::now();; pause()) {
    try {
      connect();
      return;
    } catch (const Failure& failure) {
      if (failure.kind != kind::kUnavailable || link_ || Clock::now() - began > kStartTime) throw;
    }
  }
}

Json Remote::call(const char* method, Json params) {
  return ask(method, std::move(params), [] { return false; });
}

Json Remote::insist(const char* method, const Json& params) {
  return persist(method, params, [this] { return !link_->is_open(); });
}

Json Remote::watch(const std::string& id) {
  // A daemon that is stopping may say so before it hangs up.
  return persist("watch", {{"id", id}}, [] { return true; });
}

void Remote::pause() {
  const Alarm alarm(loop_, kBetweenTries);
  loop_.run_until([&] { return alarm.has_rung() || interrupted_; });
}

void Remote::connect() {
  const Alarm alarm(loop_, kHelloTime);
  const auto is_late = [&] { return alarm.has_rung(); };
  auto stream =
      io::dial(loop_, arguments_->server, tls_, [&] { return is_late() || interrupted_; });
  if (!stream) throw silence(is_late());
  link_.emplace(loop_, std::move(stream),
                io::RpcClient::Handlers{[this](const Json& report) { bar_.show(report); }, [] {}});
  if (token_.empty()) token_ = find_token(*arguments_);  // once, as it may come through a pipe
  ask("hello", {{"token", token_}}, is_late);
}

Json Remote::ask(const char* method, Json params, const Condition& is_late) {
  std::optional<proto::Answer> answer;
  link_->call(method, std::move(params), [&](proto::Answer got) { answer = std::move(got); });
  loop_.run_until([&] { return answer || interrupted_ || !link_->is_open() || is_late(); });
  bar_.erase();
  if (!answer) {
    link_->close();
    throw silence(is_late());
  }
  if (answer->failure) throw Failure(*answer->failure);
  return std::move(answer->result);
}

Failure Remote::silence(bool is_late) const {
  if (interrupted_) return {kind::kCancelled, "interrupted"};
  if (is_late) return {kind::kUnavailable, "no daemon at {} answered in time", arguments_->server};
  return {kind::kUnavailable, "the connection to {} ended without an answer", arguments_->server};
}

Json Remote::persist(const char* method, const Json& params, const Condition& may_repeat) {
  std::optional<Clock::time_point> lost;
  while (true) {
    const Clock::time_point asked = Clock::now();
    try {
      return call(method, params);
    } catch (const Failure& failure) {
      if (failure.kind != kind::kUnavailable || !may_repeat() || reconnect_time_ == 0s) throw;
      if (!lost || Clock::now() - asked > kSettled) {
        lost = Clock::now();
        print_note(fmt::format("{}; reconnecting for up to {}", failure.message,
                               proto::format_duration(reconnect_time_.count())));
      }
      reconnect(failure, *lost);
    }
  }
}

void Remote::reconnect(Failure cause, Clock::time_point lost) {
  while (Clock::now() - lost < reconnect_time_) {
    pause();
    try {
      connect();
      print_note("reconnected");
      return;
    } catch (const Failure& failure) {
      if (failure.kind != kind::kUnavailable) throw;
      cause = failure;
    }
  }
  throw Failure(cause);
}

}  // namespace headrace::cli
