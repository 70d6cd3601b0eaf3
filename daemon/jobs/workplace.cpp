#include "daemon/jobs/workplace.hpp"

#include <algorithm>
#include <utility>

namespace headrace::jobs {

using proto::Answer;
using proto::Failure;
using proto::Json;
using Role = Tenancy::Role;

Tenancy::Tenancy(Workplace& place, std::string work, Role role, Events events)
    : place_(&place), work_(std::move(work)), role_(role), events_(std::move(events)) {
  place_->tenants_.push_back(this);
}

Tenancy::~Tenancy() { place_->tenants_.remove(this); }

void Tenancy::call(const char* method, Json params, io::Reply reply) {
  // A worker that is on its way out will end the tenancy, and the next must not get its calls.
  if (!lasting_ || !place_->worker_.is_healthy()) return;
  params["work"] = work_;
  place_->worker_.call(
      method, std::move(params),
      [lasting = std::weak_ptr(lasting_), reply = std::move(reply)](Answer answer) {
        if (!lasting.expired()) reply(std::move(answer));
      });
}

Workplace::Workplace(io::EventLoop& loop, WorkerSetup setup, const PoolLimits& limits,
                     SupervisedWorker::Events events)
    : events_(std::move(events)),
      worker_(loop, std::move(setup), limits, SupervisedWorker::Replacement::at_once,
              SupervisedWorker::Events{.on_ready = events_.on_ready,
                                       .on_lost = std::bind_front(&Workplace::on_lost, this),
                                       .on_asleep = events_.on_asleep,
                                       .on_usage = std::bind_front(&Workplace::on_usage, this),
                                       .is_in_use = [this] { return !is_empty(); }}) {}

std::size_t Workplace::count(Role role) const {
  return std::ranges::count(tenants_, role, &Tenancy::role_);
}

std::size_t Workplace::jobs_with_pipes() const {
  return std::ranges::count_if(tenants_, &Tenancy::uses_pipes);
}

std::size_t Workplace::places_taken() const {
  constexpr std::size_t kMostPlaceless = 64;  // each holds a few threads and descriptors
  return tenants_.size() - count(Role::helper) - std::min(jobs_with_pipes(), kMostPlaceless);
}

bool Workplace::is_reserved() const {
  return std::ranges::any_of(tenants_, &Tenancy::on_probation);
}

bool Workplace::is_doubtful() const {
  return strikes_ >= 2 && Clock::now() - last_loss_ < std::chrono::minutes(strikes_);
}

void Workplace::on_usage(const Json& usage) {
  if (const Json& device = usage.at("device"); !device.is_null()) events_.on_usage(device);
  for (const auto& [work, figures] : usage.at("works").items()) {
    const auto tenant = std::ranges::find(tenants_, work, &Tenancy::work_);
    if (tenant != tenants_.end()) std::function((*tenant)->events_.on_usage)(figures);
  }
}

void Workplace::on_lost(const Failure& cause, bool had_started) {
  last_loss_ = Clock::now();
  if (!tenants_.empty()) weigh_loss();
  const bool was_alone = had_started && tenants_.size() == 1 && open_checks == 0;
  for (Tenancy* tenant : tenants_) tenant->lasting_.reset();

  events_.on_lost(cause, had_started);
  while (!tenants_.empty()) {
    const auto tell = std::move(tenants_.front()->events_.on_lost);
    tenants_.pop_front();
    tell(cause, was_alone);
  }
}

/// A loss is a new strike against the device unless one work may have caused the earlier ones too.
void Workplace::weigh_loss() {
  std::erase_if(possible_culprits_, [this](const std::string& work) {
    return std::ranges::count(tenants_, work, &Tenancy::work_) == 0;
  });
  if (!possible_culprits_.empty()) return;
  for (const Tenancy* tenant : tenants_) possible_culprits_.insert(tenant->work_);
  ++strikes_;
}

}  // namespace headrace::jobs
