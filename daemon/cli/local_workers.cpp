#include "daemon/cli/local_workers.hpp"

#include <csignal>
#include <memory>
#include <utility>

#include "daemon/cli/print.hpp"
#include "daemon/jobs/random.hpp"
#include "proto/job.hpp"
#include "proto/report.hpp"

namespace headrace::cli {
namespace {

using jobs::Outcome;
using proto::Answer;
using proto::Failure;
using proto::Json;
using proto::State;
using Kind = Outcome::Kind;

constexpr int kMostAttempts = 3;  // from one checkpoint
constexpr std::size_t kMostFailedStarts = 5;
constexpr const char* kInterrupted = "interrupted";

/// A command that was started under nohup must outlive its terminal.
io::Subscription on_stop_signals(io::EventLoop& loop, const std::function<void()>& action) {
  struct sigaction hangup{};
  ::sigaction(SIGHUP, nullptr, &hangup);
  return hangup.sa_handler == SIG_IGN ? loop.on_signals({SIGTERM}, action)
                                      : loop.on_signals({SIGTERM, SIGHUP}, action);
}

}  // namespace

LocalWorkers::LocalWorkers(const Json& settings)
    : cancel_signal_(loop_.on_signals({SIGINT},
                                      [this] {
                                        ++signals_heard_;
                                        cancelled_ = true;
                                      })),
      stop_signals_(on_stop_signals(loop_, [this] { ++signals_heard_; })),
      pool_(loop_, settings, jobs::PoolLimits{.idle_timeout = std::nullopt},
            jobs::WorkerPool::Events{.on_ready =
                                         [this](std::size_t worker, const Json& device, bool) {
                                           device_ = device;
                                           absent_.erase(worker);
                                         },
                                     .on_lost =
                                         [this](std::size_t worker, const Failure& cause) {
                                           absent_.insert_or_assign(worker, cause);
                                           ++losses_;
                                         }}) {
  pool_.start([this] { return signals_heard_ > 0; });
  if (signals_heard_ > 0) throw Failure(proto::kind::kCancelled, kInterrupted);
  if (settings.value("device", "auto") == "auto") {
    print_note(
        fmt::format("using {} ({})", device_.value("name", ""), device_.value("description", "")));
  }
  for (const auto& [worker, cause] : absent_) {
    print_note(fmt::format("warning: going on without worker {}: {}", worker, cause.message));
  }
}

LocalWorkers::~LocalWorkers() { pool_.stop(); }

Answer LocalWorkers::plan(const Json& job) {
  return await([&](io::Reply reply) { pool_.plan(job, std::move(reply)); });
}

Answer LocalWorkers::describe(const Json& file) {
  return await([&](io::Reply reply) { pool_.describe(file, std::move(reply)); });
}

Answer LocalWorkers::probe(const Json& folders) {
  return await([&](io::Reply reply) { pool_.probe(folders, std::move(reply)); });
}

Answer LocalWorkers::await(const std::function<void(io::Reply)>& call) {
  // After a signal, the answer may come while the workers stop.
  const auto answer = std::make_shared<std::optional<Answer>>();
  call([answer](Answer got) { *answer = std::move(got); });
  loop_.run_until([&] { return answer->has_value() || signals_heard_ > 0; });
  if (!answer->has_value()) throw Failure(proto::kind::kCancelled, kInterrupted);
  return std::move(**answer);
}

LocalResult LocalWorkers::run_once(const Json& job) {
  return run({"run-" + jobs::random_hex(8), job}, false);
}

LocalResult LocalWorkers::run(const jobs::Order& order, bool may_resume) {
  if (signals_heard_ > 0) throw Failure(proto::kind::kCancelled, kInterrupted);
  was_prepared_ = false;
  Json& report = result_.report = proto::new_report(jobs::random_hex(8));
  report["state"] = proto::name_of(State::running);
  const Outcome outcome = persevere(order);

  State state = outcome.kind == Kind::succeeded ? State::succeeded : State::failed;
  bool keeps_files = false;
  result_.failure = outcome.cause;
  if (outcome.kind == Kind::stopped && timeout_) {
    result_.failure = timeout_;
  } else if (outcome.kind == Kind::stopped) {
    state = State::cancelled;
    keeps_files =
        may_resume && !cancelled_ && was_prepared_ && outcome.is_resumable && !uses_pipes_;
    result_.failure =
        Failure(proto::kind::kCancelled, "{}{}", kInterrupted,
                keeps_files ? "; the same command will resume from the checkpoint" : "");
  }
  // A job that was refused made nothing, and a slip must not cost an earlier run its checkpoint.
  if (!keeps_files && (was_prepared_ || outcome.kind == Kind::lost)) discard(order);
  result_.began = was_prepared_ || timeout_;
  report["state"] = proto::name_of(state);
  return std::move(result_);
}

Outcome LocalWorkers::persevere(const jobs::Order& order) {
  io::Subscription timer;
  if (const Json& options = order.job.at("options"); options.contains("timeout")) {
    const std::chrono::duration<double> limit(options["timeout"].get<double>());
    timer = loop_.after(std::chrono::ceil<std::chrono::milliseconds>(limit),
                        [this, limit] { timeout_ = proto::timed_out(limit.count()); });
  }
  Json checkpoint;
  for (int attempts = 1, tries = 0;; ++attempts) {
    result_.report["attempts"] = attempts;
    Outcome outcome = attempt(order);
    if (outcome.kind != Kind::lost || uses_pipes_) return outcome;
    if (must_end()) return {.kind = Kind::stopped};

    const Json& resumed = result_.report.at("resumed_tiles");
    tries = resumed > checkpoint ? 1 : tries + 1;
    checkpoint = std::max(checkpoint, resumed);
    if (tries == kMostAttempts) return outcome;
    print_note(fmt::format("{}; trying again", outcome.cause->message));
    if (!await_replacement()) return must_end() ? Outcome{.kind = Kind::stopped} : outcome;
  }
}

Outcome LocalWorkers::attempt(const jobs::Order& order) {
  std::optional<Outcome> outcome;
  jobs::Attempt attempt(pool_, order, result_.report,
                        {.on_progress = [this] { bar_.show(result_.report); },
                         .on_end = [&](const Outcome& ended) { outcome = ended; }});
  loop_.run_until([&] { return outcome || must_end(); });
  if (!outcome) {
    cancelled_ || timeout_ ? attempt.cancel() : attempt.stop();
    pool_.wind_down([&] { return outcome.has_value(); });
  }
  bar_.erase();
  was_prepared_ |= attempt.was_prepared();
  uses_pipes_ = attempt.uses_pipes();
  return outcome.value_or(Outcome{.kind = Kind::stopped});
}

bool LocalWorkers::await_replacement() {
  const std::size_t limit = losses_ + (kMostFailedStarts * pool_.size());
  loop_.run_until([&] { return pool_.has_room() || losses_ >= limit || must_end(); });
  return pool_.has_room() && !must_end();
}

/// It may take long, so another signal gives up on it.
void LocalWorkers::discard(const jobs::Order& order) {
  const auto answer = std::make_shared<std::optional<Answer>>();
  pool_.discard(order.work, order.job, [answer](Answer got) { *answer = std::move(got); });
  const int heard = signals_heard_;
  loop_.run_until([&] { return answer->has_value() || signals_heard_ > heard; });
  const auto failure =
      answer->value_or(Answer{nullptr, Failure(proto::kind::kCancelled, kInterrupted)}).failure;
  if (failure)
    result_.report["warnings"].push_back("temporary files may be left: " + failure->message);
}

}  // namespace headrace::cli
