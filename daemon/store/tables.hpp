#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/store/rows.hpp"
#include "daemon/store/sqlite.hpp"

namespace headrace::store {

/// Every statement about jobs, on one connection. Each blocks, and throws Failure.
class Tables {
 public:
  /// A page of `list` ends early once it is this long.
  static constexpr std::size_t kLongestPage = std::size_t{128} << 20;

  explicit Tables(Database database) : database_(std::move(database)) {}

  /// If it throws, a crash cannot bring the changes back either, as far as the disk allows.
  void transact(const std::function<void()>& changes);

  void add(const Submission& submission);
  void set_tally(Serial serial, const Tally& tally);
  void set_report(Serial serial, const std::string& report);
  void conclude(Serial serial, proto::State state, const std::string& report,
                const std::string& timeline, double time);
  /// For a job that has ended, once its temporaries are gone.
  void forget_work(Serial serial);
  /// Forgets up to `most` jobs that ended before `time`, and says how many.
  std::int64_t prune(double time, int most);

  [[nodiscard]] Serial last_serial();
  /// Oldest first.
  void for_each_unfinished(const std::function<void(Unfinished)>& take);
  [[nodiscard]] std::string job(Serial serial);
  [[nodiscard]] std::optional<std::string> id_of_key(const std::string& owner,
                                                     const std::string& key);
  [[nodiscard]] std::optional<std::string> report(const std::string& id, const Viewer& viewer);
  /// The result of the method `list`, or nothing if no job has the id `after`.
  [[nodiscard]] std::optional<std::string> list(const Listing& listing);

  [[nodiscard]] std::optional<Record> record(const std::string& id, const Viewer& viewer);
  [[nodiscard]] std::int64_t count_unended(const Viewer& viewer);
  /// The ids of jobs that have not ended, by priority and then by age.
  [[nodiscard]] std::vector<std::string> first_unended(const Viewer& viewer, std::int64_t most);
  /// The ids of the last jobs to end, latest first; with an id, of those that ended before that
  /// job.
  [[nodiscard]] std::vector<std::string> last_ended(const Viewer& viewer,
                                                    const std::optional<std::string>& before,
                                                    std::int64_t most);

 private:
  Query rows_after(Serial serial, const Listing& listing);

  Database database_;
};

}  // namespace headrace::store
