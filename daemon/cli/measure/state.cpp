#include "daemon/cli/measure/state.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "daemon/cli/environment.hpp"
#include "daemon/cli/job_source.hpp"
#include "daemon/io/descriptor.hpp"
#include "daemon/server/token.hpp"
#include "proto/measurements.hpp"
#include "proto/settings.hpp"

namespace headrace::cli {

using proto::Json;
using proto::Measurements;

std::optional<std::filesystem::path> measurements_file(const Arguments& arguments) {
  const proto::rules::Keys keys{{"state", proto::rules::path(std::filesystem::current_path())}};
  Json settings = checked_variables(keys);
  settings.update(checked_flags(arguments, keys));
  try {
    return Measurements::file_in(state_in(settings));
  } catch (const proto::Failure&) {
    return std::nullopt;  // there is no home
  }
}

Json measuring_settings(const Arguments& arguments, const Json& overrides) {
  Json all = daemon_settings(arguments);
  all.update(overrides);
  Json settings = Json::object();
  for (const proto::rules::Key& key : proto::engine_keys({})) {
    if (all.contains(key.name)) settings[key.name] = all[key.name];
  }
  const std::string device = proto::device_names(all.value("device", "auto")).front();
  settings["device"] = device == "cuda:all" ? "cuda" : device;
  return settings;
}

Json remember(const Arguments& arguments, const std::function<void(Json&)>& change,
              Json& warnings) try {
  const std::filesystem::path state = state_in(daemon_settings(arguments));
  server::make_state_folder(state);
  const io::Descriptor lock(::open(state.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  ::flock(lock.get(), LOCK_EX);  // where there are no locks, the later writer wins

  std::filesystem::path file = Measurements::file_in(state);
  Measurements stored = Measurements::read(file);
  if (!stored.may_be_replaced) throw proto::Failure(proto::kind::kInvalid, "{}", *stored.problem);
  change(stored.value);
  server::write_private_file(
      file, stored.value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n');
  if (stored.problem) warnings.push_back(*stored.problem + "; it has been replaced");
  return file;
} catch (const proto::Failure& failure) {
  warnings.push_back("nothing is remembered: " + failure.message);
  return nullptr;
}

void forget(Json& entries, const Json& entry, std::vector<std::string> keys) {
  keys.insert(keys.end(), {"model", "cores"});
  std::erase_if(entries.get_ref<Json::array_t&>(), [&](const Json& old) {
    return std::ranges::all_of(keys, [&](const auto& key) { return old.at(key) == entry.at(key); });
  });
}

}  // namespace headrace::cli
