#include <algorithm>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/local_workers.hpp"
#include "daemon/cli/measure/advice.hpp"
#include "daemon/cli/measure/render.hpp"
#include "daemon/cli/measure/state.hpp"
#include "daemon/cli/print.hpp"
#include "proto/job.hpp"

namespace headrace::cli {
namespace {

using proto::Failure;
using proto::Json;

Json examine(Json settings, const std::vector<std::string>& folders) {
  namespace rules = proto::rules;
  const Json paths = rules::list_of(rules::path(std::filesystem::current_path()))(folders);
  settings["plan_only"] = true;  // so that it takes next to nothing of a device that is in use
  proto::Answer answer = LocalWorkers(settings).probe(paths);
  if (answer.failure) throw Failure(*answer.failure);
  return std::move(answer.result);
}

/// By a real job, which also shows that the compiler and the libraries work.
std::int64_t product_flops(const std::string& device) {
  const std::int64_t n = device == "cpu" ? 1536 : 8192;
  const Json job =
      proto::checked_job({{"compute",
                           {{"a", fmt::format("float32(arange({0})[:, None] - arange({0}))", n)},
                            {"b", "a + 1"},
                            {"peak", "max(a @ b)"}}},
                          {"outputs", {{"peak", proto::kInReport}}}});
  LocalWorkers workers(
      {{"device", device}, {"device_memory", 24 * n * n}, {"host_memory", 16 << 20}});
  double seconds = std::numeric_limits<double>::infinity();
  for (int run = 0; run < 3; ++run) {
    const LocalResult result = workers.run_once(job);
    if (result.failure) throw Failure(*result.failure);
    seconds =
        std::min<double>(seconds, result.report.at("stages").at("compute").at("busy_seconds"));
  }
  return static_cast<std::int64_t>(static_cast<double>(2 * n * n * n) / seconds);
}

void record(const Json& found, Json& stored) {
  const auto replace = [&](const char* section, const Json& figures,
                           std::vector<std::string> keys) {
    Json entry{{"model", found["device"].at("model")}, {"cores", found["host"].at("cores")}};
    entry.update(figures);
    forget(stored[section], entry, std::move(keys));
    stored[section].push_back(std::move(entry));
  };
  if (!found["ceilings"]["flops"].is_null()) replace("devices", found["ceilings"], {});
  for (Json figures : found["file_systems"]) {
    for (const char* passing : {"path", "type", "free_bytes"}) figures.erase(passing);
    replace("file_systems", figures, {"mount"});
  }
}

}  // namespace

Exit doctor(const Arguments& arguments) {
  const Json settings = measuring_settings(arguments, Json::object());
  Json found = examine(settings, arguments.paths);
  found["ceilings"]["flops"] = nullptr;
  found["advice"] = advice_for(found);
  try {
    found["ceilings"]["flops"] = product_flops(found["device"].at("name"));
  } catch (const Failure& failure) {
    if (failure.kind == proto::kind::kCancelled) throw;
    found["advice"].push_back("A small product failed, so other jobs may too: " + failure.message);
  }
  Json warnings = Json::array();
  found["stored"] = remember(arguments, [&](Json& stored) { record(found, stored); }, warnings);
  print_warnings(found["warnings"] = warnings);
  arguments.json ? print_json(found) : print(render_examination(found));
  return found["ceilings"]["flops"].is_null() ? Exit::failed : Exit::done;
}

}  // namespace headrace::cli
