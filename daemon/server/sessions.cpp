#include "daemon/server/sessions.hpp"

#include <algorithm>
#include <utility>

namespace headrace::server {
namespace {

using proto::Failure;

constexpr std::size_t kMostStrangers = 2048;
constexpr std::size_t kStrangersShare = 16;  // one descriptor in so many is always theirs
/// One timer for all costs less than setting one for each call.
constexpr std::chrono::milliseconds kBetweenChecks{250};

}  // namespace

void Sessions::accept(io::Descriptor socket, std::string peer) {
  const std::size_t room = std::min(kMostStrangers, descriptors_ - clients_.size());
  if (strangers_.size() >= room) {
    strangers_.begin()->second->cut_off(
        Failure(proto::kind::kUnavailable, "the limit of {} connections before 'hello' is reached",
                room),
        Event::Severity::debug);
    strangers_.erase(strangers_.begin());
  }

  const Serial serial = ++last_serial_;
  Session::Events events{
      .on_hello = [this, serial] { admit(serial); },
      .on_turned_away = [this, serial] { strangers_.insert(clients_.extract(serial)); },
      .on_gone =
          [this, serial] {
            clients_.erase(serial);
            strangers_.erase(serial);
          }};
  strangers_[serial] =
      std::make_unique<Session>(host_, std::move(socket), std::move(peer), std::move(events));
  if (!next_check_) check_times_soon();
}

void Sessions::review() { for_each(clients_, &Session::review); }

void Sessions::clear() {
  next_check_.reset();
  clients_.clear();
  strangers_.clear();
}

std::size_t Sessions::places() const {
  return std::min(host_.policy->config.max_connections,
                  descriptors_ - (descriptors_ / kStrangersShare));
}

void Sessions::admit(Serial serial) {
  if (clients_.size() >= places()) {
    const bool is_cut = places() < host_.policy->config.max_connections;
    throw Failure(proto::kind::kUnavailable,
                  "the limit of {} connections (max_connections{}) is reached", places(),
                  is_cut ? ", lowered to fit the limit on open files" : "");
  }
  clients_.insert(strangers_.extract(serial));
}

void Sessions::check_times_soon() {
  next_check_ = host_.loop->after(kBetweenChecks, [this] {
    next_check_.reset();
    for_each(strangers_, &Session::check_time);
    for_each(clients_, &Session::check_time);
    if (!clients_.empty() || !strangers_.empty()) check_times_soon();
  });
}

void Sessions::for_each(Group& group, void (Session::*action)()) {
  for (auto next = group.begin(); next != group.end();) {
    Session& session = *(next++)->second;
    (session.*action)();
  }
}

}  // namespace headrace::server
