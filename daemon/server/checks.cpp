#include "daemon/server/checks.hpp"

#include <unistd.h>

#include "daemon/jobs/worker_pool.hpp"
#include "daemon/server/service.hpp"
#include "daemon/server/token_table.hpp"
#include "proto/failure.hpp"

namespace headrace::server {
namespace {

namespace fs = std::filesystem;
using proto::Failure;
using proto::Json;

void check_folder(std::string_view key, const fs::path& folder, int rights) {
  if (::access((folder / ".").c_str(), rights) == 0) return;
  throw Failure::from_errno(proto::kind::kInvalid,
                            fmt::format("{}: cannot use the folder {}", key, folder.string()));
}

/// The state directory is made at the first start, in the nearest folder that exists.
fs::path nearest_existing(fs::path path) {
  std::error_code ignored;
  while (!fs::exists(path, ignored) && path.has_relative_path()) path = path.parent_path();
  return path;
}

}  // namespace

Endpoints check_places(const Config& config) {
  for (const Json& root : config.settings.at("roots")) check_folder("roots", root, X_OK);
  if (config.settings.contains("scratch")) {
    check_folder("scratch", config.settings["scratch"], W_OK | X_OK);
  }
  check_folder("state", nearest_existing(config.state), W_OK | X_OK);

  const io::Endpoint listen = io::resolve(config.listen);
  const io::Endpoint http = io::resolve(config.http);
  if (listen.address == http.address && !listen.address.ends_with(":0")) {
    throw Failure(proto::kind::kInvalid, "listen and http are both {}", listen.address);
  }
  if (!listen.is_loopback && config.tls_certificate.empty() && !config.allow_plaintext) {
    throw Failure(proto::kind::kInvalid,
                  "listen: {} is not a loopback address, so tokens would cross the network in the "
                  "clear; set tls_certificate and tls_key for TLS, or else allow_plaintext",
                  config.listen);
  }
  return {listen, http};
}

std::optional<io::Tls> load_tls(const Config& config) {
  if (config.tls_certificate.empty()) return std::nullopt;
  return io::Tls::for_server(config.tls_certificate, config.tls_key);
}

std::vector<std::string> warnings_about(const Config& config, const std::optional<io::Tls>& tls) {
  if (!tls || !tls->is_out_of_date()) return {};
  return {fmt::format("the certificate {} has expired, or is not valid yet",
                      config.tls_certificate.string())};
}

std::vector<std::string> check_files(const Config& config) {
  check_places(config);
  const std::optional<io::Tls> tls = load_tls(config);
  TokenTable::check(config);
  Service::check(config);
  return warnings_about(config, tls);
}

void check_devices(const Config& config) {
  Json settings = config.worker_settings;
  settings["plan_only"] = true;
  settings.erase("checkpoints");
  io::EventLoop loop;
  std::optional<Failure> fault;
  jobs::WorkerPool pool(loop, std::move(settings), {},
                        {.on_lost = [&](std::size_t, const Failure& cause) { fault = cause; }});
  pool.start([] { return false; });
  pool.stop();
  if (fault) throw Failure(*fault);
}

}  // namespace headrace::server
