#include "daemon/server/daemon.hpp"

#include <fmt/format.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "daemon/server/checks.hpp"
#include "daemon/server/http.hpp"
#include "daemon/server/methods.hpp"
#include "daemon/server/service.hpp"
#include "daemon/server/service_manager.hpp"
#include "daemon/server/sessions.hpp"
#include "daemon/server/status_site.hpp"
#include "proto/defaults.hpp"

namespace headrace::server {
namespace {

using proto::Json;

/// How the descriptors are shared out, so that no number of connections leaves the store or a new
/// worker without one.
struct Descriptors {
  explicit Descriptors(std::size_t limit) {
    constexpr std::size_t kOwn = 64;
    constexpr std::size_t kMostForHttp = 256;
    const std::size_t spare = std::max(limit, 2 * kOwn) - kOwn;
    http = std::min(kMostForHttp, spare / 16);
    sessions = spare - http;
  }

  std::size_t http;
  std::size_t sessions;
};

/// Keeps the promise of 10 seconds even if a disk hangs. Nothing depends on a clean stop: whatever
/// has been acknowledged is already stored.
void exit_in_time() {
  sigset_t repeats;
  sigemptyset(&repeats);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&repeats, signal);
  pthread_sigmask(SIG_BLOCK, &repeats, nullptr);

  std::signal(SIGALRM, [](int) { std::_Exit(0); });
  const itimerval deadline{.it_value = {.tv_sec = 9, .tv_usec = 500'000}};
  ::setitimer(ITIMER_REAL, &deadline, nullptr);
}

/// Joins the service to the two ports, the signals and the log.
class Daemon {
 public:
  Daemon(io::EventLoop& loop, ConfigSource source, const Config& config, const Endpoints& endpoints,
         std::optional<io::Tls> tls)
      : loop_(&loop),
        source_(std::move(source)),
        stop_signals_(loop.on_signals({SIGINT, SIGTERM}, [this] { begin_to_stop(); })),
        reload_signal_(loop.on_signals({SIGHUP}, [this] { reload(); })),
        descriptors_(io::raise_descriptor_limit()),
        log_(loop, config),
        manager_(loop, [this] { return status(); }),
        // It locks the state folder, so it comes before the tokens and the ports.
        service_(loop, printing_to_log(config), [this](const Event& event) { log_.write(event); }),
        policy_{config, std::move(tls), TokenTable(config)},
        sessions_({&loop, &log_, &service_.methods(), &policy_}, descriptors_.sessions),
        site_(service_.methods().views(), policy_, log_),
        pages_(loop, std::bind_front(&Daemon::answer, this), descriptors_.http),
        rpc_(io::listen(loop, endpoints.listen, std::bind_front(&Sessions::accept, &sessions_))),
        http_(io::listen(loop, endpoints.http, [this](io::Descriptor socket, std::string peer) {
          pages_.accept(std::move(socket), std::move(peer), policy_.tls);
        })) {
    for (const Json& root : config.settings.at("roots")) {
      log_.info("jobs may use files under " + root.get<std::string>());
    }
    log_warnings();
  }

  void run(const std::function<void(const Json&)>& announce) {
    manager_.starting();
    service_.start([this] { return stopping_; });
    if (!stopping_) {
      log_.info(fmt::format("headrace {} listens on {}{}, with HTTP on {}", proto::kVersion,
                            rpc_.address, policy_.tls ? " for TLS" : "", http_.address));
      announce({{"listen", rpc_.address}, {"http", http_.address}, {"device", service_.device()}});
      has_started_ = true;
      manager_.ready();
      loop_->run_until([this] { return stopping_; });
    }
    log_.info("stopping");
    manager_.stopping();
    rpc_.accepting.reset();
    service_.stop();

    http_.accepting.reset();
    sessions_.clear();
    loop_->drain(std::chrono::milliseconds(250));
  }

 private:
  [[nodiscard]] Config printing_to_log(Config config) const {
    config.worker_settings["standard_error"] = log_.inlet();
    return config;
  }

  void begin_to_stop() {
    if (!std::exchange(stopping_, true)) exit_in_time();
  }

  void reload() {
    if (stopping_) return;
    if (has_started_) manager_.reloading();
    reload_fault_.clear();
    read_settings_again();
    if (has_started_) manager_.ready();
  }

  void read_settings_again() {
    std::vector<std::string> postponed;
    try {
      const Config read = source_();
      postponed = policy_.config.fixed_changes(read);
      // Only then, so that a root that is away for a moment cannot keep a token from being removed.
      if (!postponed.empty()) check_files(read);
      Config config = policy_.config.reloaded(read);
      std::optional<io::Tls> tls = load_tls(config);
      TokenTable tokens(config);
      policy_ = {std::move(config), std::move(tls), std::move(tokens)};
    } catch (const proto::Failure& failure) {
      reload_fault_ = failure.headline();
      log_.error("cannot reload, so the old settings and tokens are kept: " + reload_fault_);
      return;
    }
    log_.configure(policy_.config);
    service_.apply(policy_.config);
    sessions_.review();
    log_warnings();
    if (!postponed.empty()) {
      log_.warn(fmt::format("a restart is needed to change {}", fmt::join(postponed, ", ")));
    }
    log_.info("reloaded the settings and tokens");
  }

  void log_warnings() {
    const Config& config = policy_.config;
    for (const auto& warning : warnings_about(config, policy_.tls)) log_.warn(warning);
    for (const auto& warning : policy_.tokens.warnings(config.settings.at("roots"))) {
      log_.warn(warning);
    }
    if (sessions_.places() < config.max_connections) {
      log_.warn(
          fmt::format("the limit on open files lowers max_connections to {}", sessions_.places()));
    }
  }

  [[nodiscard]] std::string status() const {
    return fmt::format("Listening on {}; {}{}", rpc_.address, service_.activity(),
                       reload_fault_.empty() ? "" : "; the last reload failed: " + reload_fault_);
  }

  void answer(const PageRequest& request, const PageReply& reply) const {
    if (request.path == "/metrics") {
      reply({200, service_.metrics_text(), "text/plain; version=0.0.4; charset=utf-8"});
    } else if (request.path == "/healthz") {
      reply({200, "ok\n"});
    } else if (request.path == "/readyz") {
      reply(service_.ready() && !stopping_ ? Page{200, "ready\n"} : Page{503, "not ready\n"});
    } else {
      site_.answer(request, reply);
    }
  }

  io::EventLoop* loop_;
  ConfigSource source_;
  bool has_started_ = false;
  bool stopping_ = false;
  std::string reload_fault_;
  io::Subscription stop_signals_;
  io::Subscription reload_signal_;
  Descriptors descriptors_;
  Log log_;
  ServiceManager manager_;
  Service service_;
  Policy policy_;
  Sessions sessions_;
  StatusSite site_;
  HttpServer pages_;
  io::Listener rpc_;
  io::Listener http_;
};

}  // namespace

void serve(const ConfigSource& source, const std::function<void(const Json&)>& announce) {
  const Config config = source();
  const Endpoints endpoints = check_places(config);
  io::EventLoop loop;
  Daemon(loop, source, config, endpoints, load_tls(config)).run(announce);
}

}  // namespace headrace::server
