#include "proto/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <nlohmann/json.hpp>
#include <sstream>

#include "proto/failure.hpp"

namespace headrace::proto {
namespace {

constexpr int kMostBuffers = 64;
constexpr int kMostStreams = 64;
constexpr int kMostThreads = 64;
constexpr std::size_t kMostDevices = 64;

bool is_device(std::string_view name) {
  if (name == "auto" || name == "cpu" || name == "cuda" || name == "cuda:all") return true;
  constexpr std::string_view kPrefix = "cuda:";
  return name.starts_with(kPrefix) && name.size() > kPrefix.size() &&
         name.find_first_not_of("0123456789", kPrefix.size()) == std::string_view::npos;
}

Json devices(const Json& value) { return fmt::to_string(fmt::join(device_names(value), ",")); }

Json block_size(const Json& value) {
  Json threads = rules::integer(32, 1024)(value);
  if (!std::has_single_bit(threads.get<unsigned>())) rules::refuse("a power of two", value);
  return threads;
}

}  // namespace

rules::Keys tuning_keys() {
  return {
      {"chunk", rules::size(1)},
      {"buffers", rules::integer(1, kMostBuffers)},
      {"streams", rules::integer(1, kMostStreams)},
      {"io_threads", rules::integer(1, kMostThreads)},
      {"transfer", rules::one_of({"auto", "staged", "registered", "mixed", "mapped", "cufile"})},
      {"block_size", block_size},
      {"precision", rules::one_of({"exact", "split", "tf32"})}};
}

rules::Keys engine_keys(const std::filesystem::path& folder) {
  rules::Keys keys = tuning_keys();
  keys.insert(keys.end(), {{"device", devices},
                           {"device_memory", rules::size(1)},
                           {"host_memory", rules::size(1)},
                           {"scratch", rules::path(folder)}});
  return keys;
}

std::vector<std::string> device_names(const Json& setting) {
  std::vector<std::string> names;
  for (const Json& entry : rules::list_of(rules::text)(setting)) {
    std::istringstream text(entry.get<std::string>() + ',');
    for (std::string name; std::getline(text >> std::ws, name, ',');) {
      if (!is_device(name)) rules::refuse("auto, cpu, cuda, cuda:N or cuda:all", name);
      names.push_back(std::move(name));
    }
  }
  if (names.empty() || names.size() > kMostDevices) {
    throw Failure(kind::kInvalid, "expected from 1 to {} devices", kMostDevices);
  }
  return names;
}

}  // namespace headrace::proto
