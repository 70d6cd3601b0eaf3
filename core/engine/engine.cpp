#include "core/engine/engine.hpp"

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <list>
#include <mutex>

#include "core/base/error.hpp"
#include "core/device/cuda/block_size.hpp"
#include "core/device/locality.hpp"
#include "core/engine/preparation.hpp"
#include "core/format/formats.hpp"
#include "core/format/spread_file.hpp"

namespace headrace {
namespace {

/// Unlike temp_directory_path, it does not mind a missing folder until a job needs one.
std::filesystem::path temporary_folder() {
  const char* given = secure_getenv("TMPDIR");
  return std::filesystem::absolute(given != nullptr && *given != '\0' ? given : "/tmp");
}

bool is_work_id(const std::string& id) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  return !id.empty() && std::ranges::all_of(id, allowed);
}

void size_blocks([[maybe_unused]] Kernel& kernel, [[maybe_unused]] std::optional<int> asked) {
  if constexpr (kCudaBuilt) {
    if (auto* resizable = dynamic_cast<ResizableKernel*>(&kernel)) resizable->size_blocks(asked);
  }
}

std::string id_of_files(const std::string& id, const Job& job) {
  return job.spread ? std::string(kSpreadPrefix) + job.spread->id : id;
}

}  // namespace

struct Engine::State {
  State(EngineSettings given, Catalog functions)
      : settings(std::move(given)),
        catalog(std::move(functions)),
        grounds{settings.scratch, settings.checkpoints,
                settings.scratch.value_or(temporary_folder())},
        files(settings.roots, grounds.temporary,
              FilePolicy{settings.private_paths, settings.output_mode}),
        device(open_device(settings.device)),
        near_device(std::in_place, *device),
        checker(settings, catalog, device->traits()) {
    if (settings.checkpoints) {
      std::filesystem::create_directories(*settings.checkpoints);
      std::filesystem::permissions(*settings.checkpoints, std::filesystem::perms::owner_all);
    }
    const DeviceSummary& summary = checker.device();
    if (!settings.plan_only) {
      pipeline.emplace(*device, summary.device_budget, checker.staging(), summary.streams);
    }
    near_device.reset();
    if (pipeline) compilers.emplace("compile", available_cores());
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

  [[nodiscard]] Runner::Means means_for(const std::string& id, const Job& job) {
    if (!pipeline || !compilers) throw Error(ErrorKind::invalid, "this worker only makes plans");
    if (!is_work_id(id)) throw Error(ErrorKind::invalid, "a work id is letters, digits and dashes");
    const auto make_kernel = [this, block_size = checker.block_size(job)](const Task& task) {
      auto kernel = task.op ? task.op->kernel(*device, task.spec)
                            : catalog.chain_kernel(*device, task.spec.chain);
      size_blocks(*kernel, block_size);
      return kernel;
    };
    return {.pipeline = &*pipeline,
            .make_kernel = make_kernel,
            .compilers = &*compilers,
            .files = &files_for(job),
            .work_id = id,
            .priority = job.options.priority,
            .transport = checker.transport(job)};
  }

  EngineSettings settings;
  Catalog catalog;
  Grounds grounds;
  Files files;
  mutable std::mutex confined_mutex;
  mutable std::list<std::pair<Access, Files>> confined;
  std::unique_ptr<Device> device;
  std::optional<NearDevice> near_device;  // while the pipeline is sized and started
  Checker checker;
  std::optional<Pipeline> pipeline;
  std::optional<ThreadPool> compilers;
};

Engine::Engine(const EngineSettings& settings, const Catalog& catalog)
    : state_(std::make_unique<State>(settings, catalog)) {}

Engine::~Engine() = default;

const DeviceSummary& Engine::device() const { return state_->checker.device(); }

DeviceUsage Engine::usage() const {
  return state_->pipeline ? state_->pipeline->usage() : DeviceUsage{};
}

std::variant<FileDescription, Listing> Engine::describe(const InputSpec& file) const {
  return describe_input(state_->files, file);
}

PlanSummary Engine::plan(const Job& job) const {
  const State& state = *state_;
  const auto means_for = [&](const Job& its) {
    return Runner::Means{.files = &state.files_for(its)};
  };
  return Preparation(state.checker, state.grounds, job, means_for, {}).plan();
}

std::shared_ptr<Work> Engine::prepare(const std::string& id, const Job& job,
                                      const Approach& approach) {
  State& state = *state_;
  const auto means_for = [&](const Job& its) { return state.means_for(id_of_files(id, job), its); };
  Preparation preparation(state.checker, state.grounds, job, means_for, approach);
  if (job.spread && job.spread->is_prepared) return preparation.go_on();
  return approach.joins ? preparation.join() : preparation.prepare();
}

void Engine::discard(const std::string& id, const Job& job) const {
  if (!is_work_id(id)) return;
  const Site site(state_->grounds, state_->files_for(job), id_of_files(id, job), job);
  if (job.spread) {
    site.discard_when_free();
    return;
  }
  const std::unique_ptr<Journal> journal = site.find_journal();
  if (site.is_local() && (!journal || !journal->book().try_take())) return;
  site.discard(journal.get());
}

}  // namespace headrace
