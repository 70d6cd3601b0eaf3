// The commands that talk to a daemon.

#include "daemon/cli/batch.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/job_source.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/cli/remote.hpp"
#include "daemon/cli/render.hpp"
#include "daemon/cli/timeline_file.hpp"
#include "daemon/jobs/random.hpp"

namespace headrace::cli {
namespace {

using proto::Failure;
using proto::Json;

constexpr std::size_t kKeyBytes = 16;

void print_report(const Json& report, const Arguments& arguments) {
  print_warnings(report.at("warnings"));
  if (!report.at("error").is_null()) print_failure(Failure::from_json(report["error"]));
  arguments.json ? print_json(report) : print(render_values(report) + render_summary(report));
}

Exit fetch_timeline(Remote& daemon, const std::string& id, const Arguments& arguments, Exit exit) {
  const auto fetch = [&] {
    return daemon.insist("timeline", {{"id", id}}).at("svg").get<std::string>();
  };
  return save_timeline(arguments, fetch, exit);
}

Exit follow(Remote& daemon, const std::string& id, const Arguments& arguments) {
  try {
    const Json report = daemon.watch(id);
    print_report(report, arguments);
    return fetch_timeline(daemon, id, arguments,
                          report.at("state") == "succeeded" ? Exit::done : Exit::failed);
  } catch (Failure& failure) {
    if (failure.kind == proto::kind::kCancelled) {
      failure.message += fmt::format("; the job goes on, unless you run 'headrace cancel {}'", id);
    }
    if (failure.kind != proto::kind::kUnavailable) throw;
    failure.message += fmt::format("; 'headrace wait {}' follows the job again", id);
    print_refusal(failure, arguments.json);
    return Exit::failed;  // the daemon stayed away with the work under way
  }
}

Json submit_once(Remote& daemon, const Json& job) {
  // With a key, asking again after a lost answer cannot queue the job twice.
  return daemon.insist("submit", {{"job", job}, {"key", jobs::random_hex(kKeyBytes)}});
}

Planner planner_on(Remote& daemon) {
  return [&daemon](const Json& job) -> proto::Answer {
    try {
      return {daemon.insist("plan", {{"job", job}}), std::nullopt};
    } catch (const Failure& failure) {
      if (failure.kind == proto::kind::kCancelled || failure.kind == proto::kind::kUnavailable)
        throw;
      return {nullptr, failure};
    }
  };
}

Ending await_member(Remote& daemon, const Member& member, const std::string& id) try {
  const Json report = daemon.watch(id);
  if (report.at("state") == "succeeded")
    return {report, fmt::format("{}: {}", member.label(), render_brief(report))};
  return {report, "", Exit::failed, Failure::from_json(report.at("error"))};
} catch (Failure& failure) {
  failure.message += "; the jobs go on, and 'headrace list' shows them";
  throw;
}

/// All are queued before the first is awaited, so that the daemon can run them side by side.
Exit submit_each(const JobSource& source, const Arguments& arguments) {
  Batch batch(source, arguments, Pace::at_once);
  Remote daemon(arguments);
  batch.skip_done(planner_on(daemon));
  batch.advance([&](const Member& member, const Json&) {
    const Json submitted = submit_once(daemon, member.job);
    return Ending{submitted, arguments.wait ? "" : submitted.at("id").get<std::string>() + '\n'};
  });
  if (arguments.wait) {
    batch.advance([&](const Member& member, const Json& submitted) {
      return await_member(daemon, member, submitted.at("id"));
    });
  }
  return batch.conclude();
}

}  // namespace

Exit submit(const Arguments& arguments) {
  if (arguments.timeline && !arguments.wait) {
    throw Failure(proto::kind::kInvalid,
                  "--timeline needs --wait; or give it to 'headrace status' later");
  }
  check_timeline_file(arguments);
  const JobSource source = job_from_file(arguments);
  if (!arguments.each.empty()) return submit_each(source, arguments);
  Remote daemon(arguments);
  if (skips(source.job, arguments, planner_on(daemon))) return Exit::done;
  Json submitted;
  try {
    submitted = submit_once(daemon, source.job);
  } catch (Failure& failure) {
    source.locate(failure);
    throw;
  }
  const std::string id = submitted.at("id");
  if (arguments.wait) return follow(daemon, id, arguments);
  arguments.json ? print_json(submitted) : print(id + '\n');
  return Exit::done;
}

Exit status(const Arguments& arguments) {
  check_timeline_file(arguments);
  Remote daemon(arguments);
  print_report(daemon.call("status", {{"id", arguments.subject}}), arguments);
  return fetch_timeline(daemon, arguments.subject, arguments, Exit::done);
}

Exit wait(const Arguments& arguments) {
  check_timeline_file(arguments);
  Remote daemon(arguments);
  return follow(daemon, arguments.subject, arguments);
}

Exit cancel(const Arguments& arguments) {
  const Json report = Remote(arguments).call("cancel", {{"id", arguments.subject}});
  arguments.json ? print_json(report) : print(render_summary(report));
  return Exit::done;
}

Exit list(const Arguments& arguments) {
  Remote daemon(arguments);
  Json reports = Json::array();
  Json page = daemon.call("list", Json::object()).at("jobs");
  while (!page.empty()) {
    reports.insert(reports.end(), page.begin(), page.end());
    page = daemon.call("list", {{"after", page.back().at("id")}}).at("jobs");
  }
  arguments.json ? print_json({{"jobs", reports}}) : print(render_jobs(reports));
  return Exit::done;
}

}  // namespace headrace::cli
