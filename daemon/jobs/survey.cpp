#include "daemon/jobs/survey.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdint>
#include <map>

#include "proto/settings.hpp"

namespace headrace::jobs {
namespace {

using proto::Answer;
using proto::Failure;
using proto::Json;
using namespace std::chrono_literals;

/// Workers that only open a device, and say what they find.
struct Scouts {
  [[nodiscard]] Answer describe(const std::string& device) const {
    std::optional<Answer> answer;
    const auto give_up = [&] {
      answer = {nullptr, Failure(proto::kind::kDevice, "a worker did not describe the devices")};
    };
    WorkerProcess process(options);
    io::RpcClient link(*loop, process.take_socket(), {[](const Json&) {}, give_up});
    link.call("start", {{"device", device}, {"plan_only", true}},
              [&](Answer got) { answer = std::move(got); });
    const io::Subscription deadline = loop->after(1min, give_up);
    loop->run_until([&] { return answer || abandon(); });
    if (!answer) throw Failure(proto::kind::kCancelled, "interrupted");
    return std::move(*answer);
  }

  io::EventLoop* loop;
  WorkerProcess::Options options;
  std::function<bool()> abandon;
};

Json result_of(Answer answer) {
  if (answer.failure) throw Failure(*answer.failure);
  return std::move(answer.result);
}

/// Any GPU that works can tell.
int count_gpus(const Scouts& scouts) {
  constexpr int kMostAsked = 4;
  const Answer first = scouts.describe("cuda:0");
  for (int gpu = 1; first.failure && gpu < kMostAsked; ++gpu) {
    const Answer other = scouts.describe(fmt::format("cuda:{}", gpu));
    if (!other.failure) return other.result.at("devices");
  }
  return result_of(first).at("devices");
}

/// One name for each worker, spelt so that one device has one name.
std::vector<std::string> resolve(const std::vector<std::string>& given, const Scouts& scouts) {
  std::vector<std::string> names;
  for (const std::string& name : given) {
    if (name == "cuda:all") {
      const int gpus = count_gpus(scouts);
      for (int gpu = 0; gpu < gpus; ++gpu) names.push_back(fmt::format("cuda:{}", gpu));
    } else if (name == "auto") {
      names.push_back(result_of(scouts.describe(name)).at("name"));
    } else {
      names.push_back(name == "cuda" ? "cuda:0" : name);
    }
  }
  return names;
}

/// Neighbours stay together, as they tend to share caches and memory.
std::vector<int> share_of_cores(std::size_t worker, std::size_t workers) {
  cpu_set_t allowed{};
  if (::sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  std::vector<int> all;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) all.push_back(core);
  }
  const auto start = [&](std::size_t of) { return static_cast<int>(of * all.size() / workers); };
  return {all.begin() + start(worker),
          all.begin() + std::max(start(worker + 1), start(worker) + 1)};
}

}  // namespace

std::vector<WorkerSetup> divide_among_devices(io::EventLoop& loop, const WorkerSetup& whole,
                                              const std::function<bool()>& abandon) {
  std::vector<std::string> names =
      proto::device_names(whole.settings.value("device", Json("auto")));
  const Scouts scouts{&loop, whole.process, abandon};
  if (names.size() > 1 || names.front() == "cuda:all") names = resolve(names, scouts);

  std::vector<WorkerSetup> setups(names.size(), whole);
  for (std::size_t i = 0; i < names.size(); ++i) setups[i].settings["device"] = names[i];
  if (names.size() == 1) return setups;

  const std::int64_t host_budget = whole.settings.contains("host_memory")
                                       ? whole.settings["host_memory"]
                                       : result_of(scouts.describe("cpu")).at("host_budget");
  std::map<std::string, Answer> shared_devices;
  for (std::size_t i = 0; i < names.size(); ++i) {
    setups[i].process.cores = share_of_cores(i, names.size());
    setups[i].settings["host_memory"] = host_budget / std::ssize(names);

    const std::int64_t sharers = std::ranges::count(names, names[i]);
    if (sharers == 1 || whole.settings.contains("device_memory")) continue;
    if (!shared_devices.contains(names[i])) shared_devices[names[i]] = scouts.describe(names[i]);
    // A device that is broken is left for its workers to report.
    if (const Answer& device = shared_devices[names[i]]; !device.failure) {
      constexpr std::int64_t kPage = std::int64_t{2} << 20;
      const std::int64_t budget = device.result.at("device_budget");
      setups[i].settings["device_memory"] = budget / sharers / kPage * kPage;
    }
  }
  return setups;
}

}  // namespace headrace::jobs
