#include "core/engine/engine.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <list>
#include <mutex>

#include "core/base/error.hpp"
#include "core/engine/endless_work.hpp"
#include "core/engine/prepared_work.hpp"
#include "core/format/formats.hpp"
#include "core/format/many/name_pattern.hpp"
#include "core/pipeline/trace.hpp"

namespace headrace {
namespace {

constexpr Index kDefaultHostBudget = 4 * kGiB;  // most of it is touched only for large chunks
constexpr int kDefaultStreams = 4;
constexpr Index kMostFlowBytes = 64 * kMiB;  // legs are then long beside what starting one costs
constexpr Index kChunksInABudget = 16;
constexpr Index kLeastFlowBytes = 64 * kKiB;

Index default_device_budget(const Device& device) {
  return round_down(device.traits().free_bytes / 5 * 4, 2 * kMiB);
}

int stream_count(const EngineSettings& settings, const Device& device) {
  const int room = std::max(device.traits().max_streams - 2, 1);
  return std::min(settings.streams.value_or(kDefaultStreams), room);
}

/// Unlike temp_directory_path, it does not mind a missing folder until a job needs one.
std::filesystem::path temporary_folder() {
  const char* given = secure_getenv("TMPDIR");
  return std::filesystem::absolute(given != nullptr && *given != '\0' ? given : "/tmp");
}

bool is_work_id(const std::string& id) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return !id.empty() && std::ranges::all_of(id, allowed);
}

}  // namespace

struct Engine::State {
  State(EngineSettings given, Catalog functions)
      : settings(std::move(given)),
        catalog(std::move(functions)),
        default_scratch(settings.scratch.value_or(temporary_folder())),
        files(settings.roots, default_scratch),
        device(open_device(settings.device)),
        summary{device->traits().name, device->traits().description,
                settings.device_memory.value_or(default_device_budget(*device)),
                settings.host_memory.value_or(kDefaultHostBudget), stream_count(settings, *device)},
        staging(size_staging(summary.host_budget, settings.buffers, available_cores())) {
    staging.shared = settings.shared;
    if (settings.plan_only) return;
    pipeline.emplace(*device, summary.device_budget, staging, summary.streams);
    compilers.emplace("compile", available_cores());
  }

  /// Jobs of one client share theirs, so there are no more of these than tokens.
  [[nodiscard]] const Files& files_for(const Job& job) const {
    if (!job.access) return files;
    const std::scoped_lock lock(confined_mutex);
    for (const auto& [access, within] : confined) {
      if (access == *job.access) return within;
    }
    return confined.emplace_back(*job.access, files.within(*job.access)).second;
  }

  [[nodiscard]] Conditions conditions_for(const Job& job) const {
    const JobOptions& options = job.options;
    const Limits limits{
        .device_budget = summary.device_budget,
        .shared = settings.shared,
        .chunk = options.chunk ? options.chunk : settings.chunk,
        .buffers = options.buffers.value_or(settings.buffers),
        .streams = std::min(options.streams.value_or(summary.streams), summary.streams),
        .operations_per_second = device->traits().operations_per_second};
    const Language language{&catalog, options.precision.value_or(settings.precision),
                            limits.usable_bytes() / limits.buffers};
    const Index flow_bytes =
        std::min(staging.coding_bytes / (settings.shared ? 32 : 4), kMostFlowBytes);
    return {&files_for(job),
            settings.standard_output,
            language,
            limits,
            std::max(flow_bytes, kLeastFlowBytes),
            std::min(limits.usable_bytes(), staging.coding_bytes) / kChunksInABudget};
  }

  /// Adds what only the engine knows to a summary, and refuses sweeps that the host has no room
  /// for.
  void complete(PlanSummary& plan, const Job& job, const std::vector<const Sweep*>& sweeps,
                Index ring_bytes) const {
    const JobOptions& options = job.options;
    const Index depth = options.buffers.value_or(settings.buffers);
    plan.peak_host_bytes =
        (2 * std::min(staging.buffers, depth * staging.threads) * staging.buffer_bytes) +
        std::min(coding_bytes_for(sweeps) + std::min(ring_bytes, staging.ring_bytes()),
                 staging.coding_bytes);
    if (const int asked = options.streams.value_or(settings.streams.value_or(0));
        asked > summary.streams) {
      plan.warnings.push_back(fmt::format(
          "{} streams were asked for, but the pool has {}: it is fixed at the start, within "
          "CUDA_DEVICE_MAX_CONNECTIONS less one for each copy direction",
          asked, summary.streams));
    }
  }

  [[nodiscard]] std::unique_ptr<EndlessJob> check_endless(const Job& job,
                                                          const OpenInputs& inputs) const {
    auto checked = std::make_unique<EndlessJob>(job, inputs, conditions_for(job));
    std::vector<const Sweep*> sweeps;
    for (const Stint& stint : checked->plan().stints) sweeps.push_back(&stint.sweep);
    Index ring_bytes = 0;
    for (const auto& [key, ring] : checked->plan().rings) ring_bytes += ring.head + ring.capacity;
    complete(checked->summary, job, sweeps, ring_bytes);
    if (ring_bytes > staging.ring_bytes()) checked->summary.scratch_bytes = ring_bytes;
    if (settings.scratch) {
      checked->claims.needs_room(files.scratch_folder(default_scratch),
                                 checked->summary.scratch_bytes, default_scratch / "temporaries");
    }
    return checked;
  }

  [[nodiscard]] std::unique_ptr<CheckedJob> check(const Job& job, std::vector<Input> inputs) const {
    auto checked = std::make_unique<CheckedJob>(job, std::move(inputs), conditions_for(job));
    PlanSummary& plan = checked->summary;
    Index ring_bytes = 0;
    for (const auto& [number, order] : checked->orders) ring_bytes += order.ring_bytes();
    complete(plan, job, checked->planned.plan.sweeps(), ring_bytes);
    if (plan.scratch_bytes > 0) {
      const Folder* beside = settings.scratch ? nullptr : checked->destinations.first_folder();
      const std::filesystem::path folder = beside != nullptr ? beside->path() : default_scratch;
      checked->claims.needs_room(files.scratch_folder(folder), plan.scratch_bytes,
                                 folder / "temporaries");
    }
    return checked;
  }

  /// Throws if the budget has no room for one chunk each way.
  [[nodiscard]] Index coding_bytes_for(const std::vector<const Sweep*>& sweeps) const {
    Index least = 0;
    Index most = 0;
    Index enough = 0;
    for (const Sweep* sweep : sweeps) {
      const Coding coding(*sweep, staging);
      least = std::max(least, coding.least_bytes());
      most = std::max(most, coding.blocks * coding.least_bytes());
      // Default chunks grow with the budget, and writing one takes up to a quarter of it.
      const Index spare = coding.store_bytes > 0 ? coding.load_bytes / 3 : 0;
      enough = std::max({enough, least, coding.load_bytes + spare});
    }
    // Other jobs' pipes may never give their share back.
    if (least <= staging.coding_bytes - (settings.shared ? staging.ring_bytes() : 0)) return most;
    if (settings.shared) enough += ceil_div(enough, Limits::kShares - 1);
    const Index pinned =
        size_staging(2 * (enough + kMiB), settings.buffers, available_cores()).pinned_bytes();
    throw Error(ErrorKind::budget,
                "--host-memory {} is too small to decode and encode this job's chunks; {} would do",
                size_flag(summary.host_budget), size_flag(enough + pinned));
  }

  [[nodiscard]] bool is_pipe(const OutputSpec& file) const { return Pipe::is_at(file.path, files); }

  /// Beside the first output that is a file, unless the settings name a folder.
  [[nodiscard]] std::filesystem::path scratch_folder(const Job& job) const {
    for (const JobOutput& output : job.outputs) {
      if (!output.file || settings.scratch || is_pipe(*output.file)) continue;
      // A series makes its own folder, which may not be there yet.
      const std::filesystem::path path = container_of(*output.file);
      if (!files.status(path.parent_path()) && NamePattern::of(path)) return path.parent_path();
      return folder_beside(files, *output.file);
    }
    return default_scratch;
  }

  /// It replaces an earlier trace, and anything else only where an output could.
  [[nodiscard]] std::ofstream open_trace(const std::filesystem::path& path, const Job& job,
                                         Claims& claims) const {
    const Location target = files.locate_output(path);
    claims.writes(target.folder.path() / target.name, "the trace");
    const auto existing = target.folder.status(target.name);
    if (existing && existing->st_size > 0 && !job.options.overwrite &&
        files.open(path)->read(0, std::ssize(kTraceOpening)) != kTraceOpening) {
      throw Error(ErrorKind::output,
                  "{} exists and is not a trace; to replace it, pass --overwrite", path.string());
    }
    std::ofstream trace(target.folder.path() / target.name);
    if (!trace) throw file_error(ErrorKind::output, "write", path);
    return trace;
  }

  [[nodiscard]] std::shared_ptr<Runner> runner_for(const std::string& id, const Job& job,
                                                   const OpenInputs& inputs, std::ofstream trace) {
    if (!pipeline || !compilers) throw Error(ErrorKind::invalid, "this worker only makes plans");
    const auto make_kernel = [this](const Task& task) {
      return task.op ? task.op->kernel(*device, task.spec)
                     : catalog.chain_kernel(*device, task.spec.chain);
    };
    return std::make_shared<Runner>(
        Runner::Means{&*pipeline, make_kernel, &*compilers, &files_for(job), scratch_folder(job),
                      id, job.options.priority},
        inputs.collected, std::move(trace));
  }

  EngineSettings settings;
  Catalog catalog;
  std::filesystem::path default_scratch;
  Files files;
  mutable std::mutex confined_mutex;
  mutable std::list<std::pair<Access, Files>> confined;
  std::unique_ptr<Device> device;
  DeviceSummary summary;
  Staging staging;
  std::optional<Pipeline> pipeline;
  std::optional<ThreadPool> compilers;
};

Engine::Engine(const EngineSettings& settings, const Catalog& catalog)
    : state_(std::make_unique<State>(settings, catalog)) {}

Engine::~Engine() = default;

const DeviceSummary& Engine::device() const { return state_->summary; }

DeviceUsage Engine::usage() const {
  return state_->pipeline ? state_->pipeline->usage() : DeviceUsage{};
}

std::variant<FileDescription, Listing> Engine::describe(const InputSpec& file) const {
  return describe_input(state_->files, file);
}

PlanSummary Engine::plan(const Job& job) const {
  const OpenInputs inputs(job, state_->files_for(job), state_->settings.standard_output);
  return inputs.streams.empty() ? state_->check(job, inputs.at(0))->summary
                                : state_->check_endless(job, inputs)->summary;
}

std::shared_ptr<Work> Engine::prepare(const std::string& id, const Job& job,
                                      const std::optional<std::filesystem::path>& trace) {
  State& state = *state_;
  if (!is_work_id(id)) throw Error(ErrorKind::invalid, "a work id is letters, digits and dashes");
  const OpenInputs inputs(job, state.files_for(job), state.settings.standard_output);
  auto finite = inputs.streams.empty() ? state.check(job, inputs.at(0)) : nullptr;
  auto endless = finite ? nullptr : state.check_endless(job, inputs);
  if (finite && !inputs.collected.empty()) finite->summary.uses_pipes = true;
  Claims& claims = finite ? finite->claims : endless->claims;
  const auto runner = state.runner_for(
      id, job, inputs, trace ? state.open_trace(*trace, job, claims) : std::ofstream());
  try {
    if (finite) return std::make_shared<PreparedWork>(std::move(finite), runner);
    return endless_work(
        std::move(endless), runner, [&state, runner](const Job& sequel, std::vector<Input> all) {
          return std::make_shared<PreparedWork>(state.check(sequel, std::move(all)), runner);
        });
  } catch (...) {
    discard(id, job);
    throw;
  }
}

void Engine::discard(const std::string& id, const Job& job) const noexcept {
  if (!is_work_id(id)) return;
  try {
    Scratch(state_->files_for(job), state_->scratch_folder(job), id).discard();
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): then none was created.
  }
  for (const JobOutput& output : job.outputs) {
    if (output.file && !state_->is_pipe(*output.file))
      discard_output(state_->files_for(job), *output.file, id);
  }
}

}  // namespace headrace
