#include "core/engine/checker.hpp"

#include <algorithm>

#include "core/base/cgroup.hpp"
#include "core/base/thread_pool.hpp"
#include "core/format/version.hpp"
#include "core/pipeline/route.hpp"
#include "core/plan/outline.hpp"

namespace headrace {
namespace {

constexpr Index kDefaultHostBudget = 4 * kGiB;  // most of it is touched only for large chunks
constexpr int kDefaultStreams = 4;
constexpr Index kMostFlowBytes = 64 * kMiB;  // legs are then long beside what starting one costs
constexpr Index kChunksInABudget = 16;
constexpr Index kLeastFlowBytes = 64 * kKiB;

DeviceSummary summary_of(const DeviceTraits& device, const EngineSettings& settings) {
  const Index share = round_down(device.free_bytes / 5 * 4, 2 * kMiB);
  const int room = std::max(device.max_streams - 2, 1);
  return {.name = device.name,
          .description = device.description,
          .device_budget = settings.device_memory.value_or(share),
          .host_budget = settings.host_memory.value_or(within_memory_limit(kDefaultHostBudget, 4)),
          .streams = std::min(settings.streams.value_or(kDefaultStreams), room),
          .devices = device.device_count};
}

int io_threads_of(const EngineSettings& settings) {
  constexpr int kMostByDefault = 32;  // more only contend for memory
  return settings.io_threads.value_or(std::min(available_cores(), kMostByDefault));
}

}  // namespace

Checker::Checker(const EngineSettings& settings, const Catalog& catalog, const DeviceTraits& device)
    : settings_(&settings),
      catalog_(&catalog),
      operations_per_second_(device.operations_per_second),
      device_(summary_of(device, settings)),
      staging_(size_staging(device_.host_budget, settings.buffers, io_threads_of(settings))) {
  device_.io_threads = static_cast<int>(staging_.threads);
  staging_.shared = settings.shared;
}

Index Checker::usable_bytes() const {
  return Limits{.device_budget = device_.device_budget, .shared = settings_->shared}.usable_bytes();
}

Budgets Checker::budgets() const {
  return {device_.device_budget, settings_->shared,
          std::min(usable_bytes(), staging_.coding_bytes) / kChunksInABudget};
}

Conditions Checker::conditions(const Job& job, const Files& files, const Budgets& budgets,
                               const std::string& work_id) const {
  const JobOptions& options = job.options;
  const Limits limits{
      .device_budget = budgets.device_bytes,
      .shared = budgets.shared,
      .chunk = options.chunk ? options.chunk : settings_->chunk,
      .buffers = options.buffers.value_or(settings_->buffers),
      .streams = std::min(options.streams.value_or(device_.streams), device_.streams),
      .operations_per_second = operations_per_second_};
  // A CPU has no tensor cores, and tiles planned for them would change how its products round.
  const Language language{catalog_, device_.name == "cpu" ? Precision::exact : precision(job),
                          limits.usable_bytes() / limits.buffers};
  const Index flow_bytes =
      std::min(staging_.coding_bytes / (settings_->shared ? 32 : 4), kMostFlowBytes);
  return {.files = &files,
          .standard_output = settings_->standard_output,
          .language = language,
          .limits = limits,
          .flow_bytes = std::max(flow_bytes, kLeastFlowBytes),
          .default_chunk_bytes = budgets.chunk_bytes,
          .work_id = work_id};
}

std::unique_ptr<CheckedJob> Checker::check(const Job& job, std::vector<Input> inputs,
                                           const Conditions& conditions) const {
  auto checked = std::make_unique<CheckedJob>(job, std::move(inputs), conditions);
  if (const Index needed = checked->summary.peak_device_bytes; needed > usable_bytes()) {
    throw Error(ErrorKind::budget, "its plan needs {} of --device-memory, and there is {}",
                size_flag(needed), size_flag(usable_bytes()));
  }
  Index ring_bytes = 0;
  for (const auto& [number, order] : checked->orders) ring_bytes += order.ring_bytes();
  complete(checked->summary, job, checked->planned.plan.sweeps(), ring_bytes);
  return checked;
}

std::unique_ptr<EndlessJob> Checker::check_endless(const Job& job, const OpenInputs& inputs,
                                                   const Conditions& conditions) const {
  auto checked = std::make_unique<EndlessJob>(job, inputs, conditions);
  std::vector<const Sweep*> sweeps;
  for (const Stint& stint : checked->plan().stints) sweeps.push_back(&stint.sweep);
  Index ring_bytes = 0;
  for (const auto& [key, ring] : checked->plan().rings) ring_bytes += ring.head + ring.capacity;
  complete(checked->summary, job, sweeps, ring_bytes);
  if (ring_bytes > staging_.ring_bytes()) checked->summary.scratch_bytes = ring_bytes;
  return checked;
}

std::uint64_t Checker::digest(const CheckedJob& job) const {
  const std::uint64_t digest = fingerprint_of({fingerprint_of(outline_of(job.planned.plan)),
                                               static_cast<std::uint64_t>(precision(job.job))});
  // The size of a block decides how a reduction rounds.
  const std::optional<int> threads = block_size(job.job);
  return threads ? fingerprint_of({digest, static_cast<std::uint64_t>(*threads)}) : digest;
}

std::string Checker::device_kind() const {
  return device_.name == "cpu" ? device_.name : device_.description;
}

/// Adds what only the engine knows to a summary, and refuses sweeps that the host has no room for.
void Checker::complete(PlanSummary& plan, const Job& job, const std::vector<const Sweep*>& sweeps,
                       Index ring_bytes) const {
  const JobOptions& options = job.options;
  const Index depth = options.buffers.value_or(settings_->buffers);
  Index pinned = 0;
  for (const Sweep* sweep : sweeps) {
    pinned = std::max(pinned, pinned_bytes_for(*sweep, transport(job), staging_));
  }
  plan.peak_host_bytes =
      (2 * std::min(staging_.buffers, depth * staging_.threads) * staging_.buffer_bytes) +
      std::min(coding_bytes_for(sweeps) + pinned + std::min(ring_bytes, staging_.ring_bytes()),
               staging_.coding_bytes);
  if (const int asked = options.streams.value_or(settings_->streams.value_or(0));
      asked > device_.streams) {
    plan.warnings.push_back(fmt::format(
        "{} streams were asked for, but the pool has {}: it is fixed at the start, within "
        "CUDA_DEVICE_MAX_CONNECTIONS less one for each copy direction",
        asked, device_.streams));
  }
  if (const int asked = options.io_threads.value_or(settings_->io_threads.value_or(0));
      asked > device_.io_threads) {
    plan.warnings.push_back(fmt::format(
        "{} I/O threads were asked for, but the pool has {}: it is fixed at the start, by "
        "--io-threads and the buffers that --host-memory has room for",
        asked, device_.io_threads));
  }
}

/// Throws if the budget has no room for one chunk each way.
Index Checker::coding_bytes_for(const std::vector<const Sweep*>& sweeps) const {
  Index least = 0;
  Index most = 0;
  Index enough = 0;
  for (const Sweep* sweep : sweeps) {
    const Coding coding(*sweep, staging_);
    least = std::max(least, coding.least_bytes());
    most = std::max(most, coding.blocks * coding.least_bytes());
    // Default chunks grow with the budget, and writing one takes up to a quarter of it.
    const Index spare = coding.store_bytes > 0 ? coding.load_bytes / 3 : 0;
    enough = std::max({enough, least, coding.load_bytes + spare});
  }
  // Other jobs' pipes may never give their share back.
  if (least <= staging_.coding_bytes - (settings_->shared ? staging_.ring_bytes() : 0)) return most;
  if (settings_->shared) enough += ceil_div(enough, Limits::kShares - 1);
  const Index pinned =
      size_staging(2 * (enough + kMiB), settings_->buffers, io_threads_of(*settings_))
          .pinned_bytes();
  throw Error(ErrorKind::budget,
              "--host-memory {} is too small to decode and encode this job's chunks; {} would do",
              size_flag(device_.host_budget), size_flag(enough + pinned));
}

}  // namespace headrace
