#include "daemon/jobs/spread_calls.hpp"

#include <algorithm>
#include <utility>

#include "proto/job.hpp"

namespace headrace::jobs {
namespace {

namespace kind = proto::kind;
using proto::Answer;
using proto::Failure;
using proto::Json;
using Verb = SpreadOrder::Verb;
using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kBetweenReviews = 100ms;
constexpr std::chrono::milliseconds kTimeToRecover = 10s;  // for a worker to start, or to stop
constexpr std::size_t kMostOpen = 4096;                    // each is looked at in every review

}  // namespace

void SpreadCalls::add(SpreadOrder order, io::Reply reply) {
  if (entries_.size() >= kMostOpen) {
    throw Failure(kind::kUnavailable, "the limit of {} open calls about spread work is reached",
                  kMostOpen);
  }
  if (order.verb != Verb::discard) queue_->check_room();
  for (Entry& entry : entries_) {
    if (order.verb == Verb::discard && entry.order.id == order.id)
      entry.interruption = Failure(kind::kCancelled, "a client discarded the work");
  }
  entries_.push_back({.order = std::move(order), .reply = std::move(reply)});
  review();
}

void SpreadCalls::close() {
  for (Entry& entry : entries_) {
    entry.interruption = Failure(kind::kUnavailable, "the daemon is stopping");
  }
  review();
}

void SpreadCalls::review() {
  auto patience = pool_->limits_.worker_timeout;
  if (patience) patience = std::max(*patience, kTimeToRecover);
  for (auto next = entries_.begin(); next != entries_.end();) {
    const auto entry = next++;
    if (entry->order.verb == Verb::discard) {
      discard_if_it_is_first(entry);
      continue;
    }
    if (!entry->interruption) entry->interruption = reason_to_end(*entry);
    if (entry->interruption && entry->call) {
      // Again each time, since a cancel can overtake the call that it is meant for.
      entry->call->interrupt(*entry->interruption, patience);
    } else if (entry->interruption) {
      end(entry, {nullptr, entry->interruption});
    } else if (!entry->call) {
      start_if_there_is_room(entry);
    }
  }
  next_review_ = is_idle() ? nullptr : loop_->after(kBetweenReviews, [this] { review(); });
}

std::optional<Failure> SpreadCalls::reason_to_end(const Entry& entry) const {
  if (entry.order.is_abandoned()) return Failure(kind::kCancelled, "the client has gone");
  const std::chrono::duration<double> age = Clock::now() - entry.since;
  if (!entry.call) {
    if (pool_->ready() || age < kTimeToRecover) return std::nullopt;
    return Failure(kind::kUnavailable, "no worker is healthy");
  }
  const Json& options = entry.order.job.at("options");
  if (!options.contains("timeout") || age.count() < options["timeout"].get<double>())
    return std::nullopt;
  return proto::timed_out(options["timeout"]);
}

void SpreadCalls::start_if_there_is_room(Position entry) {
  const bool is_urgent = entry->order.job.at("options").value("priority", "") == "high";
  Workplace* const place = pool_->place_for_job(pool_->limits_.places * (is_urgent ? 2 : 1));
  if (!place) return;
  entry->since = Clock::now();
  entry->call = std::make_unique<SpreadCall>(
      *place, entry->order,
      SpreadCall::Events{.on_targets = [this, entry](const Json& all) { claim(*entry, all); },
                         .on_end =
                             [this, entry](Answer answer) {
                               end(entry, std::move(answer));
                               queue_->start_waiting();
                               review();
                             }});
}

/// An earlier call that has yet to stop might still make files.
void SpreadCalls::discard_if_it_is_first(Position entry) {
  const auto is_of_its_work = [&](const Entry& other) { return other.order.id == entry->order.id; };
  if (std::any_of(entries_.begin(), entry, is_of_its_work)) return;
  pool_->discard(entry->order.id, std::move(entry->order.job),
                 [reply = std::move(entry->reply)](Answer answer) {
                   reply({Json::object(), std::move(answer.failure)});
                 });
  entries_.erase(entry);
}

void SpreadCalls::claim(Entry& entry, const Json& targets) {
  if (entry.has_claimed) return;
  const std::string& id = entry.order.id;
  if (!writers_.contains(id)) {
    queue_->check_targets(targets, entry.order.viewer);
    Writer& writer = writers_[id];
    writer.claim = queue_->targets().claim(targets, writer.ticket);
  }
  ++writers_.at(id).calls;
  entry.has_claimed = true;
}

void SpreadCalls::end(Position entry, Answer answer) {
  if (const auto writer = writers_.find(entry->order.id);
      entry->has_claimed && --writer->second.calls == 0) {
    queue_->targets().release(writer->second.claim);
    writers_.erase(writer);
  }
  const io::Reply reply = std::move(entry->reply);
  entries_.erase(entry);
  reply(std::move(answer));
}

}  // namespace headrace::jobs
