#include "daemon/jobs/worker_pool.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "daemon/jobs/survey.hpp"

namespace headrace::jobs {
namespace {

using proto::Failure;
using proto::Json;
using Role = Tenancy::Role;
using namespace std::chrono_literals;

// From the beginning of a stop.
constexpr auto kKillAfter = 6s;
constexpr auto kGiveUpAfter = 7500ms;

constexpr auto kTimeForPredecessors = 10s;

WorkerSetup setup_from(Json settings) {
  WorkerProcess::Options process;
  if (settings.contains("standard_output")) {
    process.standard_output = settings["standard_output"].get<int>();
    settings["standard_output"] = WorkerProcess::kStandardOutput;
  }
  process.standard_error = settings.value("standard_error", process.standard_error);
  settings.erase("standard_error");
  return {std::move(settings), std::move(process)};
}

bool is_open(const Workplace& place) { return place.worker().is_healthy() && !place.is_reserved(); }

/// Of the places that `suit`, the first with the least `rank`.
Workplace* best(std::list<Workplace>& places, const auto& suit, const auto& rank) {
  Workplace* found = nullptr;
  for (Workplace& place : places) {
    if (suit(place) && (!found || rank(place) < rank(*found))) found = &place;
  }
  return found;
}

}  // namespace

WorkerPool::WorkerPool(io::EventLoop& loop, Json settings, PoolLimits limits, Events events)
    : loop_(&loop),
      whole_(setup_from(std::move(settings))),
      limits_(limits),
      events_(std::move(events)),
      errands_(loop, places_, limits_) {}

void WorkerPool::start(const std::function<bool()>& abandon) {
  await_predecessors(abandon);
  try {
    for (WorkerSetup& setup : divide_among_devices(*loop_, whole_, abandon)) {
      add_worker(std::move(setup));
    }
  } catch (const Failure&) {
    if (abandon()) return;
    throw;
  }
  errands_.begin();
  const auto has_started = [](const Workplace& place) {
    return !place.worker().device().is_null();
  };
  const auto has_settled = [&](const Workplace& place) {
    return has_started(place) || place.last_loss() != Clock::time_point();
  };
  loop_->run_until([&] { return std::ranges::all_of(places_, has_settled) || abandon(); });
  if (abandon() || std::ranges::any_of(places_, has_started)) return;
  throw Failure(places_.front().worker().cause().value());
}

/// The workers of a daemon that was killed take a moment to go, and until then they hold memory
/// that ours would miss in their budgets for good. Workers inherit the lock, so it outlasts them.
void WorkerPool::await_predecessors(const std::function<bool()>& abandon) {
  if (!whole_.settings.contains("checkpoints")) return;
  const std::string path = whole_.settings["checkpoints"].get<std::string>() + ".lock";
  lock_ = io::Descriptor(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock_) throw Failure::from_errno(proto::kind::kInvalid, "cannot open " + path);
  whole_.process.lock = lock_.get();
  const Clock::time_point limit = Clock::now() + kTimeForPredecessors;
  while (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         Clock::now() < limit && !abandon()) {
    run_until(Clock::now() + 10ms, abandon);
  }
}

void WorkerPool::add_worker(WorkerSetup setup) {
  const std::size_t number = places_.size();
  SupervisedWorker::Events events{
      .on_ready =
          [this, number](bool replaces) {
            const Workplace& place = *std::next(places_.begin(), static_cast<int>(number));
            events_.on_ready(number, place.worker().device(), replaces);
            events_.on_room();
          },
      .on_lost = [this, number](const Failure& cause, bool) { events_.on_lost(number, cause); },
      .on_asleep = [this, number] { events_.on_asleep(number); },
      .on_usage = [this, number](const Json& usage) { events_.on_usage(number, usage); }};
  places_.emplace_back(*loop_, std::move(setup), limits_, std::move(events)).worker().wake();
}

void WorkerPool::wind_down(const std::function<bool()>& done) {
  if (!stop_began_) stop_began_ = Clock::now();
  if (run_until(*stop_began_ + kKillAfter, done)) return;
  for (Workplace& place : places_) {
    if (!place.is_empty()) place.worker().condemn("did not stop when asked");
  }
  run_until(*stop_began_ + kGiveUpAfter, done);
}

void WorkerPool::stop() {
  if (!stop_began_) stop_began_ = Clock::now();
  std::vector<SupervisedWorker*> workers{&errands_.examiner()};
  for (Workplace& place : places_) workers.push_back(&place.worker());
  const auto have_gone = [&] {
    return std::ranges::none_of(workers, &SupervisedWorker::has_process);
  };

  for (SupervisedWorker* worker : workers) worker->stop();
  if (run_until(*stop_began_ + kKillAfter, have_gone)) return;
  for (SupervisedWorker* worker : workers) worker->condemn("did not stop when asked");
  run_until(Clock::now() + 500ms, have_gone);
}

bool WorkerPool::run_until(Clock::time_point limit, const std::function<bool()>& done) {
  bool is_late = false;
  const io::Subscription timer = loop_->after(
      std::chrono::ceil<std::chrono::milliseconds>(limit - Clock::now()), [&] { is_late = true; });
  loop_->run_until([&] { return done() || is_late; });
  return done();
}

void WorkerPool::set_limits(const PoolLimits& limits) {
  limits_ = limits;
  room_notice_ = loop_->after(0s, events_.on_room);
}

bool WorkerPool::ready() const {
  return std::ranges::any_of(places_,
                             [](const Workplace& place) { return place.worker().is_healthy(); });
}

void WorkerPool::plan(Json job, io::Reply reply, std::string client) {
  errands_.check("plan", {{"job", std::move(job)}}, std::move(reply), std::move(client));
}

void WorkerPool::describe(Json file, io::Reply reply) {
  errands_.check("describe", {{"file", std::move(file)}}, std::move(reply), {});
}

void WorkerPool::probe(Json folders, io::Reply reply) {
  errands_.check("probe", {{"folders", std::move(folders)}}, std::move(reply), {});
}

void WorkerPool::discard(std::string work, Json job, io::Reply reply) {
  const auto lead = leads_.extract(work);
  errands_.discard({{"work", std::move(work)}, {"job", std::move(job)}},
                   lead ? lead.mapped() : nullptr, std::move(reply));
}

Workplace* WorkerPool::place_for_job(std::size_t places) const {
  return best(
      places_,
      [places](const Workplace& place) { return is_open(place) && place.places_taken() < places; },
      [this](const Workplace& place) {
        // One that is in doubt comes last, but before any that is full.
        const std::size_t taken = place.places_taken();
        return std::tuple(taken / limits_.places, place.is_doubtful(), taken, !place.is_empty(),
                          !place.worker().is_up());
      });
}

/// A suspect goes where it endangers only other suspects. But rather than have a device that seems
/// broken convict it, it joins ordinary jobs, as long as they could be resumed.
Workplace* WorkerPool::place_for_suspect() const {
  const auto is_clear = [](const Workplace& place) {
    return place.count(Role::job) + place.count(Role::helper) == 0;
  };
  const auto suits = [&](const Workplace& place) {
    return is_open(place) && place.places_taken() < limits_.places && place.jobs_with_pipes() == 0;
  };
  const auto rank = [](const Workplace& place) {
    return std::tuple(place.is_doubtful(), !place.is_empty(), place.last_loss());
  };
  Workplace* const clear =
      best(places_, [&](const Workplace& place) { return suits(place) && is_clear(place); }, rank);
  return clear && clear->is_doubtful() ? best(places_, suits, rank) : clear;
}

std::vector<Workplace*> WorkerPool::helpers_for(const Workplace& lead) {
  // A GPU's model decides its bits. The description of the CPU only counts the worker's cores.
  const auto kind_of = [](const Workplace& place) -> const Json& {
    const Json& device = place.worker().device();
    return device.at(device.at("name") == "cpu" ? "name" : "description");
  };
  std::vector<Workplace*> helpers;
  for (Workplace& place : places_) {
    const bool is_free = place.is_empty() && place.worker().is_healthy() && !place.is_doubtful();
    if (!is_free || place.worker().device().is_null() || kind_of(place) != kind_of(lead)) continue;
    place.worker().is_up() ? helpers.push_back(&place) : place.worker().wake();
  }
  return helpers;
}

}  // namespace headrace::jobs
