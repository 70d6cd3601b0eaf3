#include "daemon/worker/experience.hpp"

#include <sys/stat.h>

#include <utility>

#include "core/format/version.hpp"
#include "daemon/worker/decode.hpp"
#include "daemon/worker/prediction.hpp"
#include "daemon/worker/probe.hpp"
#include "proto/measurements.hpp"
#include "proto/settings.hpp"

namespace headrace::worker {
namespace {

using proto::Json;

std::optional<FileStatus> status_of(const std::filesystem::path& path) {
  FileStatus status{};
  if (path.empty() || ::stat(path.c_str(), &status) != 0) return std::nullopt;
  return status;
}

/// Those of the stored options that neither the job nor the worker's settings state.
Json unstated(const Json& stored, const Json& options, const Json& settings) {
  Json left = Json::object();
  for (const auto& [name, value] : stored.items()) {
    if (!options.contains(name) && !settings.contains(name)) left[name] = value;
  }
  return left;
}

}  // namespace

/// The entries of one version of the file that hold here.
struct Experience::Snapshot {
  Snapshot(const std::filesystem::path& file, Fingerprint its_version, const Json& here)
      : version(its_version), stored(proto::Measurements::read(file)) {
    for (const char* section : {"devices", "file_systems", "tunings"}) {
      std::erase_if(stored.value[section].get_ref<Json::array_t&>(), [&](const Json& entry) {
        return entry["model"] != here["model"] || entry["cores"] != here["cores"];
      });
    }
    for (const Json& entry : stored.value["file_systems"]) {
      if (const auto mount = status_of(entry["mount"].get<std::string>()))
        file_rates[mount->st_dev] = &entry;
    }
  }

  [[nodiscard]] const Json& devices() const { return stored.value["devices"]; }
  [[nodiscard]] const Json& tunings() const { return stored.value["tunings"]; }

  [[nodiscard]] Json options_for(const Profile& profile) const {
    for (const Json& entry : tunings()) {
      if (entry["kind"] == profile.kind && entry["least_bytes"] <= profile.input_bytes())
        return entry["options"];
    }
    return Json::object();
  }

  Fingerprint version;
  proto::Measurements stored;
  FileRates file_rates;
};

Experience::Experience(Json settings, const DeviceSummary& device)
    : settings_(std::move(settings)),
      circumstances_(circumstances(device)),
      file_(settings_.value("measurements", "")),
      profiles_(settings_.value("profiles", false)) {}

Job Experience::job_from(const Json& written) {
  Job job = decode_job(written);
  const Json options = written.value("options", Json::object());
  job.tuner.apply = [this, options](const std::string& tuning) {
    const Json stored = proto::rules::record(proto::tuning_keys())(proto::parse_trusted(tuning));
    Json all = unstated(stored, options, settings_);
    all.update(options);
    return decode_options(all);
  };
  const std::shared_ptr<const Snapshot> snapshot = current();
  if (!profiles_ && snapshot->devices().empty() && snapshot->tunings().empty()) return job;
  job.tuner.find = [this, options, snapshot](const Profile& profile) {
    const Json found = unstated(snapshot->options_for(profile), options, settings_);
    return found.empty() ? std::string() : proto::to_text(found);
  };
  return job;
}

void Experience::annotate(const PlanSummary& plan, Json& encoded) {
  const std::shared_ptr<const Snapshot> snapshot = current();
  encoded["tuning"] = plan.tuning.empty() ? Json() : proto::parse_trusted(plan.tuning);
  encoded["prediction"] = plan.profile && !snapshot->devices().empty()
                              ? predict(plan, snapshot->devices().front(), snapshot->file_rates)
                              : Json();
  if (snapshot->stored.problem) encoded["warnings"].push_back(*snapshot->stored.problem);
}

void Experience::add_profile(const PlanSummary& plan, Json& answer) const {
  if (!profiles_ || !plan.profile) return;
  Json& profile = answer["profile"] = circumstances_;
  profile["kind"] = plan.profile->kind;
  profile["input_bytes"] = plan.profile->input_bytes();
  profile["inputs"] = Json::object();
  for (const FileUse& input : plan.profile->inputs) profile["inputs"][input.name] = input.bytes;
}

std::shared_ptr<const Experience::Snapshot> Experience::current() {
  const Fingerprint version = Version(status_of(file_)).fingerprint();
  const std::scoped_lock lock(mutex_);
  if (!snapshot_ || snapshot_->version != version)
    snapshot_ = std::make_shared<const Snapshot>(file_, version, circumstances_);
  return snapshot_;
}

}  // namespace headrace::worker
