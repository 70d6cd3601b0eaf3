// The commands that start workers of their own.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "daemon/cli/batch.hpp"
#include "daemon/cli/commands.hpp"
#include "daemon/cli/environment.hpp"
#include "daemon/cli/job_source.hpp"
#include "daemon/cli/local_workers.hpp"
#include "daemon/cli/measure/state.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/cli/render.hpp"
#include "daemon/cli/timeline_file.hpp"
#include "daemon/cli/work_id.hpp"
#include "daemon/status/picture.hpp"
#include "proto/job.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
namespace rules = proto::rules;
using proto::Failure;
using proto::Json;

/// Whether an input or output of the section is a standard stream.
bool names_stream(const Json& section, const char* name, int number) {
  return std::ranges::any_of(section, [&](const Json& file) {
    if (!file.is_object() || !file.at("path").is_string()) return false;
    const fs::path path = fs::path(file["path"].get<std::string>()).lexically_normal();
    return path == name || path == fmt::format("/dev/fd/{}", number) ||
           path == fmt::format("/proc/self/fd/{}", number);
  });
}

/// A descriptor for the worker, which stays open until the command ends.
int copy_of_standard_output() {
  return ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, jobs::WorkerProcess::kStandardOutput + 1);
}

Json settings_for(Json& job, const Arguments& arguments) {
  Json settings = engine_settings(job, arguments);
  if (const int copy = copy_of_standard_output(); copy >= 0) settings["standard_output"] = copy;
  if (const auto file = measurements_file(arguments)) settings["measurements"] = *file;
  return settings;
}

Exit exit_of(const LocalResult& result) {
  if (!result.failure) return Exit::done;
  const std::string& kind = result.failure->kind;
  if (kind == proto::kind::kCancelled) return Exit::interrupted;
  const bool broke = kind == proto::kind::kDevice || kind == proto::kind::kInternal;
  return result.began || broke ? Exit::failed : Exit::refused;
}

Planner planner_on(LocalWorkers& workers) {
  return [&workers](const Json& job) {
    proto::Answer answer = workers.plan(job);
    if (!answer.failure) answer.result = Json(answer.result.at("plan"));
    return answer;
  };
}

void hand_over_streams(const Json& job, const Arguments& arguments) {
  // Nothing but the data may go there, so all that this program prints goes to standard error.
  if (names_stream(job.at("outputs"), "/dev/stdout", STDOUT_FILENO))
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  if (arguments.subject == "-" && names_stream(job.at("inputs"), "/dev/stdin", STDIN_FILENO)) {
    throw Failure(proto::kind::kInvalid, "standard input cannot hold both the job and its data");
  }
}

Exit run_each(JobSource source, const Arguments& arguments) {
  const Json settings = settings_for(source.job, arguments);
  hand_over_streams(source.job, arguments);
  Batch batch(source, arguments, Pace::in_turn);
  std::optional<LocalWorkers> workers(std::in_place, settings);
  batch.skip_done(planner_on(*workers));
  batch.advance([&](const Member& member, const Json&) {
    if (!workers || workers->are_spent()) workers.emplace(settings);
    const LocalResult result = workers->run({work_id_of(member.job), member.job, member.trace});
    return Ending{result.report, fmt::format("{}: {}", member.label(), render_brief(result.report)),
                  exit_of(result), result.failure};
  });
  return batch.conclude();
}

Exit plan_each(const JobSource& source, const Json& settings, const Arguments& arguments) {
  Batch batch(source, arguments, Pace::in_turn);
  LocalWorkers workers(settings);
  const Planner planner = planner_on(workers);
  batch.skip_done(planner);
  batch.advance([&](const Member& member, const Json&) {
    const proto::Answer answer = planner(member.job);
    if (answer.failure) throw Failure(*answer.failure);
    return Ending{answer.result,
                  fmt::format("{}:\n{}\n", member.label(), render_plan(answer.result))};
  });
  return batch.conclude();
}

Exit run_locally(JobSource source, const Arguments& arguments, void (*print_success)(const Json&)) {
  const std::optional<std::string> trace = trace_path(arguments);
  const Json settings = settings_for(source.job, arguments);
  hand_over_streams(source.job, arguments);
  std::optional<LocalWorkers> workers(std::in_place, settings);
  if (skips(source.job, arguments, planner_on(*workers))) return Exit::done;
  proto::Timeline timeline;
  LocalResult result = workers->run(
      {.work = work_id_of(source.job), .job = source.job, .trace = trace, .timeline = &timeline});
  workers.reset();  // so that the trace and the pipes are closed when the report appears

  Json& report = result.report;
  print_warnings(report["warnings"]);
  if (std::optional<Failure> failure = result.failure) {
    source.locate(*failure);
    print_failure(*failure);
    report["error"] = failure->to_json();
  }
  if (arguments.json) {
    print_json(report);
  } else if (!result.failure) {
    print_success(report);
  }
  if (!result.began) return exit_of(result);
  const auto draw = [&] { return status::draw_timeline(report, timeline).text(); };
  return save_timeline(arguments, draw, exit_of(result));
}

void print_report(const Json& report) { print(render_values(report) + render_summary(report)); }

/// Standard output gets the value alone, for a shell to capture.
void print_result(const Json& report) {
  fmt::print(stderr, "{}", render_summary(report));
  print(render_value(report, kResultName));
}

}  // namespace

Exit eval(const Arguments& arguments) {
  check_timeline_file(arguments);
  const bool prints = arguments.output.value_or(proto::kInReport) == proto::kInReport;
  return run_locally(job_from_expression(arguments), arguments,
                     prints ? print_result : print_report);
}

Exit run(const Arguments& arguments) {
  check_timeline_file(arguments);
  if (!arguments.each.empty()) return run_each(job_from_file(arguments), arguments);
  return run_locally(job_from_file(arguments), arguments, print_report);
}

Exit plan(const Arguments& arguments) {
  JobSource source = job_from_file(arguments);
  Json settings = settings_for(source.job, arguments);
  settings["plan_only"] = true;
  if (!arguments.each.empty()) return plan_each(source, settings, arguments);
  LocalWorkers workers(settings);
  if (skips(source.job, arguments, planner_on(workers))) return Exit::done;
  proto::Answer answer = workers.plan(source.job);
  if (answer.failure) {
    source.locate(*answer.failure);
    throw Failure(*answer.failure);
  }
  const Json& planned = answer.result.at("plan");
  print_warnings(planned.at("warnings"));
  arguments.json ? print_json(planned) : print(render_plan(planned));
  return Exit::done;
}

Exit info(const Arguments& arguments) {
  const Json file =
      rules::check(proto::input_rule(fs::current_path()), file_argument(arguments.subject));
  LocalWorkers workers({{"device", "cpu"}, {"plan_only", true}});
  const proto::Answer answer = workers.describe(file);
  if (answer.failure) throw Failure(*answer.failure);
  arguments.json ? print_json(answer.result) : print(render_file(answer.result));
  return Exit::done;
}

}  // namespace headrace::cli
