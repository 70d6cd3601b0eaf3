#include "daemon/jobs/live_job.hpp"

#include <utility>

namespace headrace::jobs {
namespace {

using proto::Json;
using proto::State;

Json first_report(const store::Ticket& ticket) {
  static const Json kBlank = proto::new_report("");  // quicker to copy than to build
  Json report = kBlank;
  report["id"] = ticket.id;
  report["owner"] = ticket.owner_name;
  report["attempts"] = 0;
  if (ticket.is_endless) report["progress"] = nullptr;
  return report;
}

}  // namespace

Json LiveJob::current_report() const { return report.is_null() ? first_report(ticket) : report; }

std::string LiveJob::report_text() const {
  return report.is_null() ? proto::to_text(first_report(ticket)) : proto::to_text(report);
}

Json LiveJob::final_report(const Ending& ending) const {
  Json last = current_report();
  last["state"] = proto::name_of(state_after(ending));
  if (ending) last["error"] = ending->to_json();
  return last;
}

void LiveJob::enter(State next) {
  state = next;
  if (report.is_null()) report = first_report(ticket);
  report["state"] = proto::name_of(state);
  report["attempts"] = tally.attempts;
}

void LiveJob::load_spec(store::Store& store, std::function<void(const Ending&)> done) {
  const auto spec_read = std::make_shared<Json>();
  store.look_up(
      [serial = ticket.serial, spec_read](store::Tables& tables) {
        *spec_read = Json::parse(tables.job(serial));
        return std::nullopt;
      },
      [weak = weak_from_this(), spec_read,
       done = std::move(done)](const store::Store::Found& found) {
        const std::shared_ptr<LiveJob> job = weak.lock();
        if (!job) return;
        job->spec = std::move(*spec_read);
        done(found.failure);
      });
}

State state_after(const LiveJob::Ending& ending) {
  if (!ending) return State::succeeded;
  return ending->kind == proto::kind::kCancelled ? State::cancelled : State::failed;
}

}  // namespace headrace::jobs
