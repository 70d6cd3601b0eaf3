#include "daemon/cli/work_id.hpp"

#include <fmt/format.h>
#include <openssl/sha.h>
#include <unistd.h>

#include <array>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <set>
#include <span>

namespace headrace::cli {
namespace {

namespace fs = std::filesystem;
using proto::Json;

/// With links resolved, and without pipes, which any number of commands may call by one name.
std::set<std::string> files_written(const Json& job) {
  std::set<std::string> files;
  for (const Json& output : job.at("outputs")) {
    if (!output.is_object()) continue;
    const fs::path path = fs::path(output.at("path").get<std::string>()).lexically_normal();
    const fs::path folder = path.parent_path();
    std::error_code error;
    const bool is_descriptor = folder == "/dev" || folder == "/dev/fd" || folder == "/proc/self/fd";
    if (is_descriptor || fs::is_other(path, error)) continue;
    const fs::path resolved = fs::weakly_canonical(path, error);
    files.insert(error ? path : resolved);
  }
  return files;
}

}  // namespace

std::string work_id_of(const Json& job) {
  Json subject = files_written(job);
  if (subject.empty()) {
    subject = job;
    for (const char* option : {"priority", "timeout"}) subject["options"].erase(option);
  }
  // Not as text, which cannot hold every file's name.
  const auto bytes = Json::to_cbor(Json::array({::geteuid(), subject}));
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(bytes.data(), bytes.size(), digest.data());
  return fmt::format("run-{:02x}", fmt::join(std::span(digest).first<8>(), ""));
}

}  // namespace headrace::cli
