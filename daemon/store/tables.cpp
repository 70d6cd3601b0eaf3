#include "daemon/store/tables.hpp"

#include <limits>

#include "proto/failure.hpp"

namespace headrace::store {
namespace {

std::optional<std::string> only_text(Query rows) {
  if (!rows.next()) return std::nullopt;
  return std::string(rows.text(0));
}

/// The text of a result of `list`, as it grows.
class Page {
 public:
  explicit Page(std::size_t limit) : limit_(limit) {}

  /// False, and nothing is added, if the page is full.
  bool add(std::string_view report) {
    if (count_ == limit_) return false;
    is_cut_short_ = text_.size() > Tables::kLongestPage;
    if (is_cut_short_) return false;
    if (count_++ > 0) text_ += ',';
    text_ += report;
    return true;
  }

  std::string finish() && {
    return std::move(text_) + (is_cut_short_ ? R"(],"more":true})" : "]}");
  }

 private:
  std::string text_ = R"({"jobs":[)";
  std::size_t limit_;
  std::size_t count_ = 0;
  bool is_cut_short_ = false;
};

}  // namespace

void Tables::transact(const std::function<void()>& changes) {
  try {
    database_.transact(changes);
  } catch (const proto::Failure& failure) {
    // A commit whose sync failed may lie whole in the log, where recovery would find it. The next
    // write goes over it, even if that fails in the same way.
    try {
      const std::int64_t version = database_.integer("PRAGMA user_version");
      database_.run_script(fmt::format("PRAGMA user_version = {}", version));
    } catch (const proto::Failure&) {
      throw failure;
    }
    throw;
  }
}

void Tables::add(const Submission& submission) {
  const Ticket& ticket = submission.ticket;
  database_.change(
      "INSERT INTO jobs (serial, id, owner, key, state, submitted, report)"
      " VALUES (?, ?, ?, ?, 'queued', ?, ?)",
      ticket.serial, ticket.id, ticket.owner, submission.key, ticket.submitted, submission.report);
  database_.change(
      "INSERT INTO work (serial, owner_name, priority, timeout, uses_pipes, is_endless, targets,"
      " job) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
      ticket.serial, ticket.owner_name, static_cast<int>(ticket.priority), ticket.timeout,
      ticket.uses_pipes, ticket.is_endless, submission.targets, submission.job);
}

void Tables::set_report(Serial serial, const std::string& report) {
  database_.change("UPDATE jobs SET report = ? WHERE serial = ?", report, serial);
}

void Tables::set_tally(Serial serial, const Tally& tally) {
  database_.change(
      "UPDATE work SET attempts = ?, losses = ?, strikes = ?, furthest = ?, is_suspect = ?,"
      " seconds = ? WHERE serial = ?",
      tally.attempts, tally.losses, tally.strikes, tally.furthest, tally.is_suspect, tally.seconds,
      serial);
}

void Tables::conclude(Serial serial, proto::State state, const std::string& report,
                      const std::string& timeline, double time) {
  database_.change(
      "UPDATE jobs SET state = ?, report = ?, timeline = ?, ended = ?, job = (SELECT job FROM work"
      " WHERE work.serial = jobs.serial AND length(work.job) <= ?) WHERE serial = ?",
      proto::name_of(state), report, timeline, time, Record::kLongestJob, serial);
}

void Tables::forget_work(Serial serial) {
  database_.change("DELETE FROM work WHERE serial = ?", serial);
}

std::int64_t Tables::prune(double time, int most) {
  return database_.change(
      "DELETE FROM jobs WHERE serial IN (SELECT serial FROM jobs WHERE ended < ?"
      " AND serial NOT IN (SELECT serial FROM work) LIMIT ?)",
      time, most);
}

Serial Tables::last_serial() { return database_.integer("SELECT max(serial) FROM jobs"); }

void Tables::for_each_unfinished(const std::function<void(Unfinished)>& take) {
  Query row = database_.query(
      "SELECT work.serial, id, owner, submitted, priority, timeout, uses_pipes, is_endless,"
      " attempts, losses, strikes, furthest, is_suspect, seconds, ended, report, targets,"
      " owner_name FROM work CROSS JOIN jobs USING (serial) ORDER BY work.serial");
  const auto count = [&](int column) { return static_cast<int>(row.integer(column)); };
  const auto text = [&](int column) { return std::string(row.text(column)); };
  while (row.next()) {
    take({.ticket = Ticket{.serial = row.integer(0),
                           .id = text(1),
                           .owner = text(2),
                           .owner_name = text(17),
                           .submitted = row.real(3),
                           .priority = static_cast<Priority>(count(4)),
                           .timeout = row.is_null(5) ? std::nullopt : std::optional(row.real(5)),
                           .uses_pipes = count(6) != 0,
                           .is_endless = count(7) != 0},
          .tally = Tally{.attempts = count(8),
                         .losses = count(9),
                         .strikes = count(10),
                         .furthest = row.integer(11),
                         .is_suspect = count(12) != 0,
                         .seconds = row.real(13)},
          .has_ended = !row.is_null(14),
          .report = text(15),
          .targets = text(16)});
  }
}

std::string Tables::job(Serial serial) {
  auto job = only_text(database_.query("SELECT job FROM work WHERE serial = ?", serial));
  if (!job) throw proto::Failure(proto::kind::kInternal, "the job is not in the database");
  return std::move(*job);
}

std::optional<std::string> Tables::id_of_key(const std::string& owner, const std::string& key) {
  return only_text(database_.query("SELECT id FROM jobs WHERE owner = ? AND key = ?", owner, key));
}

std::optional<std::string> Tables::report(const std::string& id, const Viewer& viewer) {
  return only_text(database_.query(
      "SELECT report FROM jobs WHERE id = ? AND owner = coalesce(?, owner)", id, viewer));
}

std::optional<std::string> Tables::list(const Listing& listing) {
  Serial after = 0;
  if (listing.after) {
    Query row =
        database_.query("SELECT serial FROM jobs WHERE id = ? AND owner = coalesce(?, owner)",
                        *listing.after, listing.viewer);
    if (!row.next()) return std::nullopt;
    after = row.integer(0);
  }

  // Merges the two in the order of arrival. Where both have a job, the row is passed over.
  Page page(listing.limit);
  Query row = rows_after(after, listing);
  auto fresher = listing.fresher.upper_bound(after);
  bool has_row = row.next();
  for (bool has_room = true; has_room && (has_row || fresher != listing.fresher.end());) {
    const Serial stored = has_row ? row.integer(0) : std::numeric_limits<Serial>::max();
    if (fresher != listing.fresher.end() && fresher->first <= stored) {
      const auto& [state, report] = (fresher++)->second;
      if (!listing.state || *listing.state == proto::name_of(state)) has_room = page.add(report);
    } else {
      if (!listing.fresher.contains(stored)) has_room = page.add(row.text(1));
      has_row = row.next();
    }
  }
  return std::move(page).finish();
}

/// A statement for each case, so that each has its index.
Query Tables::rows_after(Serial serial, const Listing& listing) {
  if (listing.state) {
    return database_.query(
        "SELECT serial, report FROM jobs WHERE state = ? AND serial > ?"
        " AND owner = coalesce(?, owner) ORDER BY serial",
        *listing.state, serial, listing.viewer);
  }
  if (listing.viewer) {
    return database_.query(
        "SELECT serial, report FROM jobs WHERE owner = ? AND serial > ? ORDER BY serial",
        *listing.viewer, serial);
  }
  return database_.query("SELECT serial, report FROM jobs WHERE serial > ? ORDER BY serial",
                         serial);
}

}  // namespace headrace::store
