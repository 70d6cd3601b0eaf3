#include "daemon/cli/batch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "daemon/cli/print.hpp"

namespace headrace::cli {
namespace {

namespace kind = proto::kind;
using proto::Failure;
using proto::Json;

constexpr const char* kSkipped = "skipped";

}  // namespace

Batch::Batch(const JobSource& source, const Arguments& arguments, Pace pace)
    : source_(&source), arguments_(&arguments) {
  for (Member& member : members_of(source.job, arguments, pace)) {
    entries_.push_back({.member = std::move(member)});
  }
}

void Batch::skip_done(const Planner& plan) {
  if (!arguments_->skip_existing) return;
  for (Entry& entry : entries_) {
    entry.is_skipped = is_done(entry.member.job, plan);
    if (entry.is_skipped) entry.result = {{"state", kSkipped}};
  }
}

void Batch::advance(const std::function<Ending(const Member&, const Json&)>& step) {
  for (Entry& entry : entries_) {
    if (is_stopped_) return;
    if (entry.is_skipped || entry.exit != Exit::done) continue;
    try {
      record(entry, step(entry.member, entry.result));
    } catch (const Failure& failure) {
      // A job that the daemon has taken goes on, whatever has become of this command.
      const bool is_under_way = !entry.result.is_null();
      Ending ending{.result = is_under_way ? entry.result : Json{{"state", "failed"}},
                    .exit = is_under_way ? Exit::failed : Exit::refused,
                    .failure = failure};
      if (failure.kind == kind::kCancelled) ending.exit = Exit::interrupted;
      is_stopped_ = failure.kind == kind::kUnavailable;
      record(entry, std::move(ending));
    }
  }
}

void Batch::record(Entry& entry, Ending ending) {
  const std::string label = entry.member.label();
  for (const Json& warning : ending.result.value("warnings", Json::array())) {
    print_note(fmt::format("{}: warning: {}", label, warning.get<std::string>()));
  }
  if (std::optional<Failure>& failure = ending.failure) {
    source_->locate(*failure);
    print_note(fmt::format("{}: {}", label, failure->headline()));
    ending.result["error"] = failure->to_json();
    if (!first_failure_) first_failure_ = failure;
  } else if (!arguments_->json) {
    print(ending.text);
  }
  entry.result = std::move(ending.result);
  entry.exit = ending.exit;
  is_stopped_ |= ending.exit == Exit::interrupted;
}

Exit Batch::conclude() const {
  const auto count = [&](const auto& test) { return std::ranges::count_if(entries_, test); };
  const auto ended = [&](Exit exit) {
    return count(
        [&](const Entry& e) { return !e.is_skipped && !e.result.is_null() && e.exit == exit; });
  };
  const auto refused = ended(Exit::refused);
  const auto failed = ended(Exit::failed);
  const auto interrupted = ended(Exit::interrupted);

  std::string tally = fmt::format("{} {}", entries_.size(), entries_.size() == 1 ? "job" : "jobs");
  for (const auto& [number, what] :
       {std::pair{count(&Entry::is_skipped), kSkipped},
        {refused + failed, "failed"},
        {interrupted, "interrupted"},
        {count([](const Entry& e) { return e.result.is_null(); }), "not started"}}) {
    if (number > 0) tally += fmt::format(", {} {}", number, what);
  }
  print_note(tally);

  if (arguments_->json) {
    Json jobs = Json::array();
    for (const Entry& entry : entries_) {
      jobs.push_back({{"match", entry.member.match}});
      jobs.back().update(entry.result.is_null() ? Json{{"state", "cancelled"}} : entry.result);
    }
    print_json({{"jobs", jobs}, {"error", first_failure_ ? first_failure_->to_json() : Json()}});
  }
  if (interrupted > 0) return Exit::interrupted;
  if (refused + failed == 0) return Exit::done;
  return failed + ended(Exit::done) > 0 ? Exit::failed : Exit::refused;
}

bool skips(const Json& job, const Arguments& arguments, const Planner& plan) {
  if (!arguments.skip_existing || !is_done(job, plan)) return false;
  print_note("skipped, since the outputs exist");
  if (arguments.json) print_json({{"state", kSkipped}});
  return true;
}

}  // namespace headrace::cli
