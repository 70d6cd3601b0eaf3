#include "daemon/worker/works.hpp"

#include <cstdio>
#include <functional>
#include <utility>

#include "daemon/worker/encode.hpp"
#include "proto/rpc.hpp"
#include "proto/timeline.hpp"

namespace headrace::worker {
namespace {

/// For what has no call to answer.
void complain_if_it_fails(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "headrace-worker: %s\n", error.what());
  }
}

proto::Strip strip_of(BusyBins timeline) {
  constexpr double kBriefSeconds = 0.1;
  constexpr Index kBinsIfBrief = 64;  // such jobs come by the thousand, and each is stored
  if (timeline.width() * std::ssize(timeline.bins()) < kBriefSeconds) {
    timeline.limit_to(kBinsIfBrief);
  }
  proto::Strip strip{.start = timeline.start(), .step = timeline.width()};
  for (const PerStage<double>& bin : timeline.bins()) {
    for (const double seconds : bin) strip.append(seconds / strip.step);
  }
  return strip;
}

proto::Json usage_of(const Prepared& prepared) {
  JobUsage usage = prepared.work->usage();
  proto::Json encoded = encode(usage);
  encoded["timeline"] =
      proto::Json::array({std::chrono::duration<double>(prepared.began.time_since_epoch()).count(),
                          proto::encode_strip(strip_of(std::move(usage.timeline)))});
  return encoded;
}

}  // namespace

Works::Works(Engine& engine, Parent& parent)
    : engine_(&engine),
      parent_(&parent),
      reporter_([this](const std::stop_token& stop) { report_while_busy(stop); }) {}

Works::~Works() {
  reporter_.request_stop();
  reporter_.join();
  for (auto& known : works_) {
    Entry& entry = known.second;
    complain_if_it_fails([&] {
      const bool is_resumable = std::exchange(entry.prepared.work, nullptr)->checkpoint();
      if (!is_resumable && entry.job) engine_->discard(known.first, *entry.job);
    });
  }
}

std::shared_ptr<Work> Works::prepare(const std::string& id, Job job, Approach approach) {
  release(id);
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = works_.try_emplace(id);
  if (!is_new) throw Error(ErrorKind::invalid, "work '{}' is being prepared already", id);
  entry->second.prepared.began = std::chrono::steady_clock::now();
  if (closing_) entry->second.stop.request_stop();
  approach.stop = entry->second.stop.get_token();
  lock.unlock();

  std::shared_ptr<Work> work;
  try {
    work = engine_->prepare(id, job, approach);
  } catch (...) {
    lock.lock();
    works_.erase(entry);
    throw;
  }
  lock.lock();
  if (approach.stop.stop_requested()) work->cancel();
  entry->second.prepared.work = work;
  if (!approach.joins && !job.spread) entry->second.job = std::move(job);
  if (!std::exchange(has_news_, true)) added_.notify_one();
  return work;
}

Prepared Works::at(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = works_.find(id);
  if (found == works_.end() || !found->second.prepared.work)
    throw Error(ErrorKind::invalid, "work '{}' is not prepared", id);
  return found->second.prepared;
}

std::shared_ptr<Work> Works::take(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = works_.find(id);
  if (found == works_.end() || !found->second.prepared.work) return nullptr;
  return std::move(works_.extract(found).mapped().prepared.work);
}

bool Works::release(const std::string& id) {
  report_usage(id);
  const std::shared_ptr<Work> work = take(id);
  return work && work->checkpoint();
}

void Works::abandon(const std::string& id) {
  report_usage(id);
  std::shared_ptr<Work> work = take(id);
  if (!work || !work->may_be_slow_to_end()) return;
  const std::scoped_lock lock(mutex_);
  reaper_.post([this, entry = ending_.insert(id), work = std::move(work)]() mutable {
    work.reset();
    const std::scoped_lock relock(mutex_);
    ending_.erase(entry);
  });
}

void Works::discard(const std::string& id, const Job& job) {
  std::ignore = take(id);
  if (const std::scoped_lock lock(mutex_); ending_.contains(id)) {
    // The checkpoint that is under way may yet make a file.
    reaper_.post([this, id, job] { complain_if_it_fails([&] { engine_->discard(id, job); }); });
  }
  engine_->discard(id, job);
}

void Works::cancel(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = works_.find(id); found != works_.end()) found->second.cancel();
}

void Works::cancel_all() {
  const std::scoped_lock lock(mutex_);
  closing_ = true;
  for (auto& [id, entry] : works_) entry.cancel();
}

void Works::Entry::cancel() {
  stop.request_stop();
  if (prepared.work) prepared.work->cancel();
}

void Works::report_usage(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const auto found = works_.find(id);
  if (found == works_.end()) return;
  found->second.has_reported = true;
  // The device's totals are half the message, and the last work to end brings them up to date.
  const bool is_last =
      std::ranges::all_of(works_, [](const auto& one) { return one.second.has_reported; });
  send_usage(found, std::next(found), is_last);
}

void Works::send_usage(Entries::const_iterator first, Entries::const_iterator last,
                       bool with_device) {
  proto::Json usage{{"device", nullptr}, {"works", proto::Json::object()}};
  if (with_device) usage["device"] = encode(engine_->usage());
  for (; first != last; ++first) {
    const auto& [id, entry] = *first;
    if (entry.prepared.work) usage["works"][id] = usage_of(entry.prepared);
  }
  parent_->send(proto::request_line({std::nullopt, "usage", std::move(usage)}));
}

void Works::report_while_busy(const std::stop_token& stop) {
  constexpr std::chrono::milliseconds kPeriod{100};
  const auto stopping = [&] { return stop.stop_requested(); };
  std::unique_lock lock(mutex_);
  while (added_.wait(lock, stop, [this] { return has_news_; }) &&
         !added_.wait_for(lock, stop, kPeriod, stopping)) {
    send_usage(works_.begin(), works_.end(), true);
    has_news_ = !works_.empty();
  }
}

}  // namespace headrace::worker
