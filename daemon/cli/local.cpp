// The commands that start a worker of their own.

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/job_source.hpp"
#include "daemon/cli/print.hpp"
#include "daemon/cli/progress_bar.hpp"
#include "daemon/cli/render.hpp"
#include "daemon/jobs/job_run.hpp"
#include "daemon/jobs/supervisor.hpp"
#include "proto/job.hpp"
#include "proto/settings.hpp"

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
namespace rules = proto::rules;
using jobs::JobRun;
using proto::Failure;
using proto::Json;

constexpr const char* kInterrupted = "interrupted";

/// A worker for the length of one command, which SIGINT and SIGTERM interrupt.
class LocalWorker {
 public:
  explicit LocalWorker(const Json& settings)
      : signals_(loop_.on_signals({SIGINT, SIGTERM}, [this] { interrupted_ = true; })),
        supervisor_(loop_, settings,
                    {.on_ready = [this](const Json& device) { device_ = device; },
                     .on_usage = [this](const Json& usage) { on_usage(usage.at("works")); }}) {
    supervisor_.start([this] { return interrupted_; });
    throw_if_interrupted();
    if (settings.value("device", "auto") == "auto") {
      print_note(fmt::format("using {} ({})", device_.value("name", ""),
                             device_.value("description", "")));
    }
  }

  /// For the one call of a command that leaves no files.
  proto::Answer ask(const char* method, Json params) {
    std::optional<proto::Answer> answer;
    supervisor_.call(method, std::move(params),
                     [&](proto::Answer got) { answer = std::move(got); });
    loop_.run_until([&] { return answer || interrupted_; });
    throw_if_interrupted();
    supervisor_.stop();
    return std::move(*answer);
  }

  /// Returns when the job has ended.
  const JobRun& run(Json job, std::optional<std::string> trace) {
    JobRun& run = run_.emplace(supervisor_, std::move(job), std::move(trace));
    run.start();
    run.observe(
        [this](const JobRun& now) { now.has_ended() ? bar_.erase() : bar_.show(now.report()); });
    loop_.run_until([&] { return run.has_ended() || interrupted_; });
    run.cancel(kInterrupted);
    supervisor_.wind_down([&] { return run.has_ended(); });
    supervisor_.stop();
    return run;
  }

 private:
  void on_usage(const Json& works) {
    if (run_ && works.contains(run_->id())) run_->record_usage(works[run_->id()]);
  }
  void throw_if_interrupted() const {
    if (interrupted_) throw Failure(proto::kind::kCancelled, kInterrupted);
  }

  io::EventLoop loop_;
  bool interrupted_ = false;
  io::Subscription signals_;
  Json device_;
  ProgressBar bar_;
  jobs::Supervisor supervisor_;
  std::optional<JobRun> run_;
};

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

/// Flags override the job's options. The worker serves this job alone, so its pools are sized for
/// it.
Json settings_for(Json& job, const Arguments& arguments) {
  Json settings = checked_flags(arguments, proto::engine_keys(fs::current_path()));
  if (const int copy = copy_of_standard_output(); copy >= 0) settings["standard_output"] = copy;
  Json& options = job["options"];
  for (const rules::Key& key : proto::tuning_keys()) {
    if (settings.contains(key.name)) options.erase(key.name);
    if (options.contains(key.name)) settings[key.name] = options[key.name];
  }
  return settings;
}

Exit exit_of(const JobRun& run) {
  if (run.state() == proto::State::succeeded) return Exit::done;
  if (run.state() == proto::State::cancelled) return Exit::interrupted;
  const std::string& kind = run.failure()->kind;
  const bool broke = kind == proto::kind::kDevice || kind == proto::kind::kInternal;
  return run.was_prepared() || broke ? Exit::failed : Exit::refused;
}

Exit run_locally(JobSource source, const Arguments& arguments, void (*print_success)(const Json&)) {
  std::optional<std::string> trace;
  if (arguments.trace) trace = rules::path(fs::current_path())(*arguments.trace).get<std::string>();
  const Json settings = settings_for(source.job, arguments);
  // Nothing but the data may go there, so all that this program prints goes to standard error.
  if (names_stream(source.job.at("outputs"), "/dev/stdout", STDOUT_FILENO))
    ::dup2(STDERR_FILENO, STDOUT_FILENO);
  if (arguments.subject == "-" &&
      names_stream(source.job.at("inputs"), "/dev/stdin", STDIN_FILENO)) {
    throw Failure(proto::kind::kInvalid, "standard input cannot hold both the job and its data");
  }
  LocalWorker worker(settings);
  const JobRun& run = worker.run(std::move(source.job), std::move(trace));

  Json report = run.report();
  print_warnings(report["warnings"]);
  if (std::optional<Failure> failure = run.failure()) {
    source.locate(*failure);
    print_failure(*failure);
    report["error"] = failure->to_json();
  }
  if (arguments.json) {
    print_json(report);
  } else if (!run.failure()) {
    print_success(report);
  }
  return exit_of(run);
}

void print_report(const Json& report) { print(render_values(report) + render_summary(report)); }

/// Standard output gets the value alone, for a shell to capture.
void print_result(const Json& report) {
  fmt::print(stderr, "{}", render_summary(report));
  print(render_value(report, kResultName));
}

}  // namespace

Exit eval(const Arguments& arguments) {
  const bool prints = arguments.output.value_or(proto::kInReport) == proto::kInReport;
  return run_locally(job_from_expression(arguments), arguments,
                     prints ? print_result : print_report);
}

Exit run(const Arguments& arguments) {
  return run_locally(job_from_file(arguments), arguments, print_report);
}

Exit plan(const Arguments& arguments) {
  JobSource source = job_from_file(arguments);
  Json settings = settings_for(source.job, arguments);
  settings["plan_only"] = true;
  proto::Answer answer = LocalWorker(settings).ask("plan", {{"job", source.job}});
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
  LocalWorker worker({{"device", "cpu"}, {"plan_only", true}});
  const proto::Answer answer = worker.ask("describe", {{"file", file}});
  if (answer.failure) throw Failure(*answer.failure);
  arguments.json ? print_json(answer.result) : print(render_file(answer.result));
  return Exit::done;
}

}  // namespace headrace::cli
