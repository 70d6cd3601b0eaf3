#include "daemon/server/daemon.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <csignal>
#include <list>

#include "daemon/server/http.hpp"
#include "daemon/server/service.hpp"
#include "daemon/server/session.hpp"
#include "daemon/server/token.hpp"
#include "proto/defaults.hpp"
#include "proto/text.hpp"

namespace headrace::server {
namespace {

using proto::Json;
using proto::printable;

spdlog::logger make_log(const std::string& level) {
  spdlog::logger log("headrace", std::make_shared<spdlog::sinks::stderr_sink_st>());
  log.set_pattern("%Y-%m-%dT%H:%M:%S.%e%z %l: %v");
  log.set_level(spdlog::level::from_str(level));
  return log;
}

/// Joins the service to the two ports and the log.
class Daemon {
 public:
  Daemon(io::EventLoop& loop, const Config& config)
      : loop_(&loop),
        log_(make_log(config.log_level)),
        stop_signals_(loop.on_signals({SIGINT, SIGTERM}, [this] { stopping_ = true; })),
        service_(loop, config, [this](const Event& event) { write_to_log(event); }),
        token_(read_or_make_token(config.state)),
        pages_(std::make_shared<PageSource>([this](std::string_view path) { return page(path); })),
        rpc_(loop.listen(config.listen,
                         [this](io::Descriptor socket) { accept(std::move(socket)); })),
        http_(loop.listen(config.http, [this](io::Descriptor socket) {
          serve_http(*loop_, std::move(socket), pages_);
        })) {
    for (const Json& root : config.worker_settings.at("roots")) {
      log_.info("jobs may use files under {}", printable(root.get<std::string>()));
    }
  }

  void run(const std::function<void(const Json&)>& announce) {
    service_.start([this] { return stopping_; });
    if (!stopping_) {
      log_.info("headrace {} listens on {}, with HTTP on {}", proto::kVersion, rpc_.address,
                http_.address);
      announce({{"listen", rpc_.address}, {"http", http_.address}, {"device", service_.device()}});
      loop_->run_until([this] { return stopping_; });
    }
    log_.info("stopping");
    rpc_.accepting.reset();
    service_.stop();

    http_.accepting.reset();
    sessions_.clear();
    loop_->drain(std::chrono::milliseconds(250));
  }

 private:
  void accept(io::Descriptor socket) {
    // The place comes first, so that the session can give it up.
    const auto place = sessions_.emplace(sessions_.end());
    place->emplace(*loop_, std::move(socket), token_, service_.methods(), [this, place] {
      sessions_.erase(place);
      log_.debug("a client left; {} remain", sessions_.size());
    });
  }

  [[nodiscard]] Page page(std::string_view path) const {
    if (path == "/metrics")
      return {200, service_.metrics_text(), "text/plain; version=0.0.4; charset=utf-8"};
    if (path == "/healthz") return {200, "ok\n"};
    if (path != "/readyz") return {404, "there are /healthz, /readyz and /metrics\n"};
    return service_.ready() && !stopping_ ? Page{200, "ready\n"} : Page{503, "not ready\n"};
  }

  void write_to_log(const Event& event) {
    constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                                 spdlog::level::err};
    log_.log(kLevels.at(static_cast<std::size_t>(event.severity)), "{}", printable(event.message));
  }

  io::EventLoop* loop_;
  spdlog::logger log_;
  bool stopping_ = false;
  io::Subscription stop_signals_;
  Service service_;
  std::string token_;
  std::list<std::optional<Session>> sessions_;
  std::shared_ptr<const PageSource> pages_;
  io::Listener rpc_;
  io::Listener http_;
};

}  // namespace

void serve(const Config& config, const std::function<void(const Json&)>& announce) {
  io::EventLoop loop;
  Daemon(loop, config).run(announce);
}

}  // namespace headrace::server
