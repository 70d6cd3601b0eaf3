#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "daemon/jobs/targets.hpp"
#include "daemon/store/store.hpp"
#include "proto/timeline.hpp"

namespace headrace::jobs {

/// A job whose end no client has been told of. One far back in the line has little but its ticket.
struct LiveJob : std::enable_shared_from_this<LiveJob> {
  using Ending = std::optional<proto::Failure>;  // nothing, for a success

  /// The report as clients see it now.
  [[nodiscard]] proto::Json current_report() const;
  [[nodiscard]] std::string report_text() const;
  /// The report as they will see it.
  [[nodiscard]] proto::Json final_report(const Ending& ending) const;
  void enter(proto::State next);
  /// Reads `spec` from the database. `done` is called unless the job has gone by then.
  void load_spec(store::Store& store, std::function<void(const Ending&)> done);

  store::Ticket ticket;
  store::Tally tally;
  Targets::Claim claim;
  proto::Json spec;    // the checked job; null while it is only in the database
  proto::Json report;  // null until it has started
  proto::Timeline timeline;
  proto::State state = proto::State::queued;
  std::uint64_t last_start = 0;  // its place in the order of all starts
  bool is_stored = false;
  bool may_have_files = false;
  /// Why it is to end, once a client has cancelled it or its time is up.
  std::unique_ptr<proto::Failure> interruption;
};

proto::State state_after(const LiveJob::Ending& ending);

}  // namespace headrace::jobs
