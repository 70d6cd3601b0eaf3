#include "daemon/server/session.hpp"

#include <utility>

#include "daemon/server/methods.hpp"
#include "proto/defaults.hpp"
#include "proto/text.hpp"
#include "proto/tree_builder.hpp"

namespace headrace::server {
namespace {

namespace kind = proto::kind;
using proto::ErrorCode;
using proto::Failure;
using proto::Json;
using Severity = Event::Severity;

// A stranger gets little memory, little parsing and little time.
constexpr std::size_t kMaxHelloBytes = 4096;
constexpr std::chrono::milliseconds kHelloTime = std::chrono::seconds(10);
constexpr std::size_t kMaxOpenCalls = 100'000;
constexpr std::size_t kMaxIdBytes = 1024;  // an open call keeps its id

std::string in_words(std::chrono::duration<double> time) {
  return proto::format_duration(time.count());
}

/// Gives a place within the job as the job's own checks would.
Failure placed_in_job(Failure failure) {
  auto& keys = failure.place.keys;
  const bool in_job = keys.size() > 2 && keys[0] == "params" && keys[1] == "job";
  keys.erase(keys.begin(), in_job ? keys.begin() + 2 : keys.end());
  return failure;
}

}  // namespace

Session::Session(const Host& host, io::Descriptor socket, std::string peer, Events events)
    : host_(host), peer_(std::move(peer)), events_(std::move(events)) {
  const auto on_overflow = [this] {
    cut_off(Failure(kind::kUnavailable, "the answers not yet read are past the limit of {}",
                    proto::format_size(Connection::kMaxUnsentBytes)),
            Severity::warning);
  };
  connection_ = std::make_shared<Connection>(
      *host.loop, std::move(socket), host.policy->tls, kMaxHelloBytes,
      Connection::Handlers{[this](std::string_view line) { receive(line); },
                           [this](io::Channel::End end) { on_unreadable(end); }, on_overflow,
                           events_.on_gone});
}

void Session::review() {
  connection_->channel().set_max_line(host_.policy->config.max_message_size);
  if (host_.policy->tokens.identify(digest_) == identity_) return;
  turn_away(nullptr, Failure(kind::kDenied, "the token is no longer valid"),
            ErrorCode::unauthorized, Severity::info);
}

void Session::check_time() {
  connection_->probe();
  const TimeLimit idle = host_.policy->config.idle_timeout;
  const bool is_idle = idle && connection_->idle_time() > *idle;
  if (is_idle) {
    turn_away(
        nullptr,
        Failure(kind::kUnavailable, "the connection was idle past the limit of {} (idle_timeout)",
                in_words(*idle)),
        ErrorCode::failed);
  } else if (!identity_ && connection_->idle_time() > kHelloTime) {
    turn_away(
        nullptr,
        Failure(kind::kUnavailable, "the connection was idle past the limit of {} before 'hello'",
                in_words(kHelloTime)),
        ErrorCode::failed);
  }
}

void Session::cut_off(const Failure& failure, Severity severity) {
  turn_away(nullptr, failure, ErrorCode::failed, severity);
  connection_->close({});
}

void Session::receive(std::string_view line) {
  if (line.find_first_not_of(" \t\r\n") == std::string_view::npos) return;
  proto::Tree message;
  try {
    message = proto::parse_json(line);
  } catch (const Failure& failure) {
    // Hanging up keeps a web page from smuggling calls in the body of an HTTP request.
    turn_away(nullptr, failure, ErrorCode::parse_error);
    return;
  }

  const Json id = proto::id_of(message.value);
  proto::Request request;
  try {
    request = proto::request_from(std::move(message.value));
  } catch (const Failure& failure) {
    identity_ ? connection_->send(proto::error_line(id, failure, ErrorCode::invalid_request))
              : turn_away(id, failure, ErrorCode::invalid_request);
    return;
  }
  !identity_ || request.method == "hello" ? greet(request)
                                          : dispatch(request, message.repeated_key);
}

void Session::greet(const proto::Request& request) {
  const Json id = request.id.value_or(Json());
  const auto deny = [&](const char* fault) {
    turn_away(id, Failure(kind::kDenied, "{}", fault), ErrorCode::unauthorized, Severity::warning);
  };
  const auto offered = request.params.find("token");
  if (request.method != "hello" || offered == request.params.end() || !offered->is_string()) {
    deny("the first call must be 'hello', with the token");
    return;
  }
  const TokenDigest digest = digest_of(offered->get_ref<const std::string&>());
  std::optional<Identity> identity = host_.policy->tokens.identify(digest);
  if (!identity || (identity_ && identity != identity_)) {
    deny(identity ? "a connection keeps the token that it began with" : "the token is wrong");
    return;
  }

  if (!identity_) {
    digest_ = digest;
    identity_ = std::move(identity);
    try {
      events_.on_hello();
    } catch (const Failure& failure) {
      turn_away(id, failure, ErrorCode::failed, Severity::warning);
      return;
    }
    connection_->channel().set_max_line(host_.policy->config.max_message_size);
    note(Severity::debug, "said hello");
  }
  Call(*connection_, request)
      .succeed({{"protocol", proto::kProtocol}, {"version", proto::kVersion}});
}

void Session::dispatch(const proto::Request& request, const std::optional<Failure>& repeated_key) {
  const Call call(*connection_, request);
  try {
    if (repeated_key) throw placed_in_job(*repeated_key);
    if (request.id && proto::to_text(*request.id).size() > kMaxIdBytes) {
      throw Failure(kind::kInvalid, "the call's id is past the limit of {} bytes", kMaxIdBytes);
    }
    if (connection_->open_calls() > kMaxOpenCalls) {
      throw Failure(kind::kUnavailable, "the limit of {} open calls on a connection is reached",
                    kMaxOpenCalls);
    }
    host_.methods->dispatch(request, *identity_, call);
  } catch (const Failure& failure) {
    call.fail(failure);
  }
}

void Session::on_unreadable(io::Channel::End end) {
  if (end == io::Channel::End::not_opened) {
    turn_away(nullptr, Failure(kind::kInvalid, "{}", connection_->channel().fault()),
              ErrorCode::invalid_request, Severity::info);
    return;
  }
  turn_away(nullptr,
            Failure(kind::kInvalid, "the message is past the limit of {} bytes {}",
                    identity_ ? host_.policy->config.max_message_size : kMaxHelloBytes,
                    identity_ ? "(max_message_size)" : "before 'hello'"),
            ErrorCode::invalid_request, identity_ ? Severity::info : Severity::debug);
}

void Session::turn_away(const Json& id, const Failure& failure, ErrorCode code, Severity severity) {
  if (connection_->is_closed()) return;
  note(severity, "is turned away: " + failure.message);
  connection_->channel().send(proto::error_line(id, failure, code));
  connection_->close();
  events_.on_turned_away();
}

void Session::note(Severity severity, std::string_view what) const {
  host_.log->write({.severity = severity,
                    .message = fmt::format("the client at {} {}", peer_, what),
                    .token = identity_ ? identity_->name : ""});
}

}  // namespace headrace::server
