#pragma once

#include <functional>
#include <memory>
#include <string>

#include "daemon/io/event_loop.hpp"
#include "daemon/server/config.hpp"
#include "daemon/server/event.hpp"

namespace headrace::server {

class Methods;

/// The daemon without its ports: the workers, the store, the queue and their metrics.
class Service {
 public:
  using Observer = std::function<void(const Event&)>;

  /// Throws Failure if the database could not be used. It takes no lock, and changes no data.
  static void check(const Config& config);

  /// Makes and locks the state folder, and takes up the jobs in it. Throws Failure.
  Service(io::EventLoop& loop, const Config& config, Observer observer);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// Runs the loop until jobs can run, or `abandon` holds. Throws Failure if no worker starts.
  void start(const std::function<bool()>& abandon);
  /// Takes the limits of a configuration that was read again.
  void apply(const Config& config);
  /// Runs the loop, for under 9 s, until jobs are checkpointed, calls answered and workers gone.
  void stop();

  [[nodiscard]] Methods& methods();
  /// Whether a worker can take jobs.
  [[nodiscard]] bool ready() const;
  /// The names of the workers' devices, with commas between.
  [[nodiscard]] std::string device() const;
  /// What it is doing, in a few words.
  [[nodiscard]] std::string activity() const;
  [[nodiscard]] std::string metrics_text() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace headrace::server
