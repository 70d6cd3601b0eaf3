#include "proto/settings.hpp"

#include <nlohmann/json.hpp>

namespace headrace::proto {
namespace {

constexpr int kMostBuffers = 64;
constexpr int kMostStreams = 64;

}  // namespace

rules::Keys tuning_keys() {
  return {{"chunk", rules::size(1)},
          {"buffers", rules::integer(1, kMostBuffers)},
          {"streams", rules::integer(1, kMostStreams)},
          {"precision", rules::one_of({"exact", "split", "tf32"})}};
}

rules::Keys engine_keys(const std::filesystem::path& folder) {
  rules::Keys keys = tuning_keys();
  keys.insert(keys.end(), {{"device", rules::text},
                           {"device_memory", rules::size(1)},
                           {"host_memory", rules::size(1)},
                           {"scratch", rules::path(folder)}});
  return keys;
}

}  // namespace headrace::proto
