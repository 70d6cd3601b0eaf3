#include <fmt/format.h>

#include <algorithm>

#include "daemon/cli/commands.hpp"
#include "daemon/cli/environment.hpp"
#include "daemon/cli/job_source.hpp"
#include "daemon/cli/measure/rehearsal.hpp"
#include "daemon/cli/measure/render.hpp"
#include "daemon/cli/measure/search.hpp"
#include "daemon/cli/measure/state.hpp"
#include "daemon/cli/print.hpp"

namespace headrace::cli {
namespace {

using proto::Json;

constexpr double kDefaultSeconds = 60;

/// A factor of four apart, and each small enough to make several tiles of the sample.
Json chunks_for(std::int64_t sample_bytes) {
  constexpr std::int64_t kLargest = 1 << 30;
  constexpr std::int64_t kSmallest = 64 << 10;
  Json chunks = Json::array();
  for (std::int64_t chunk = kLargest; chunk >= kSmallest && chunks.size() < 4; chunk /= 4) {
    if (4 * chunk <= sample_bytes) chunks.push_back(chunk);
  }
  return chunks;
}

Json threads_for(int cores) {
  constexpr int kMostThreads = 32;
  Json counts = Json::array();
  for (const int quarters : {3, 2, 1}) {
    const int count = std::min(cores, kMostThreads) * quarters / 4;
    if (count > 0 && (counts.empty() || counts.back() != count)) counts.push_back(count);
  }
  return counts;
}

/// Those that matter most come first, in case time runs out. Each default is tried as such.
std::vector<Knob> knobs_for(const Rehearsal& rehearsal, const Json& settings) {
  const Json& profile = rehearsal.planned().at("profile");
  std::vector<Knob> knobs{{"chunk", chunks_for(rehearsal.sample_bytes())},
                          {"io_threads", threads_for(profile.at("cores"))},
                          {"buffers", {2, 4, 6}},
                          {"streams", {1, 2}}};  // no sweep uses more
  if (profile.at("model") != "cpu") {
    knobs.insert(knobs.begin() + 1,
                 {"transfer", {"staged", "registered", "mixed", "mapped", "cufile"}});
    knobs.push_back({"block_size", {128, 256, 512, 1024}});
  }
  std::erase_if(knobs, [&](const Knob& knob) { return settings.contains(knob.name); });
  return knobs;
}

Json median_of(const Trial& trial) { return trial.error ? Json() : Json(trial.median()); }

Json encode(const Findings& found, const Rehearsal& rehearsal) {
  const Json& profile = rehearsal.planned().at("profile");
  Json trials = Json::array();
  for (const Trial& trial : found.trials) {
    trials.push_back({{"name", trial.name},
                      {"options", trial.options},
                      {"seconds", median_of(trial)},
                      {"runs", trial.runs},
                      {"error", trial.error ? Json(*trial.error) : Json()}});
  }
  Json warnings = Json::array();
  if (!found.skipped.empty()) {
    warnings.push_back(fmt::format("time ran out before all values of {} were tried; see --time",
                                   fmt::join(found.skipped, ", ")));
  }
  return {{"device", rehearsal.planned().at("plan").at("device")},
          {"kind", profile.at("kind")},
          {"input_bytes", profile.at("input_bytes")},
          {"sample_bytes", rehearsal.sample_bytes()},
          {"trials", std::move(trials)},
          {"serial_seconds", median_of(found.trials.at(1))},
          {"default_seconds", found.standard.median()},
          {"best_seconds", found.best.median()},
          {"noise", found.noise},
          {"best", found.best.options},
          {"stored", nullptr},
          {"warnings", std::move(warnings)}};
}

Json tuned(const Json& job, const Arguments& arguments) {
  const Json flags = checked_flags(arguments, {{"time", proto::rules::duration(1)}});
  Json plain = job;
  Json settings = measuring_settings(arguments, engine_settings(plain, arguments));
  settings["profiles"] = true;
  Rehearsal rehearsal(plain, settings, Rehearsal::Seconds(flags.value("time", kDefaultSeconds)));
  const Findings found =
      search(knobs_for(rehearsal, settings),
             {.run = std::bind_front(&Rehearsal::run, &rehearsal),
              .has_time_for = std::bind_front(&Rehearsal::has_time_for, &rehearsal)});

  Json result = encode(found, rehearsal);
  // A search that was cut short is no reason to drop what a longer one found.
  if (found.best.options.empty() && !found.skipped.empty()) return result;
  const Json& profile = rehearsal.planned().at("profile");
  const Json entry{{"model", profile.at("model")},
                   {"cores", profile.at("cores")},
                   {"kind", profile.at("kind")},
                   {"least_bytes", rehearsal.sample_bytes() / 2},
                   {"options", found.best.options}};
  const auto change = [&](Json& stored) {
    forget(stored["tunings"], entry, {"kind"});
    if (!found.best.options.empty()) stored["tunings"].push_back(entry);
  };
  const Json file = remember(arguments, change, result["warnings"]);
  if (!found.best.options.empty()) result["stored"] = file;
  return result;
}

}  // namespace

Exit tune(const Arguments& arguments) {
  const JobSource source = job_from_file(arguments);
  Json result;
  try {
    result = tuned(source.job, arguments);
  } catch (proto::Failure& failure) {
    source.locate(failure);
    throw;
  }
  print_warnings(result["warnings"]);
  arguments.json ? print_json(result) : print(render_tuning(result));
  return Exit::done;
}

}  // namespace headrace::cli
