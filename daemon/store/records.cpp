// The statements behind the status page.

#include <limits>

#include "daemon/store/tables.hpp"

namespace headrace::store {
namespace {

std::vector<std::string> texts(Query rows) {
  std::vector<std::string> all;
  while (rows.next()) all.emplace_back(rows.text(0));
  return all;
}

}  // namespace

std::optional<Record> Tables::record(const std::string& id, const Viewer& viewer) {
  Query row = database_.query(
      "SELECT submitted, ended, report, coalesce(jobs.job, (SELECT work.job FROM work"
      " WHERE work.serial = jobs.serial AND length(work.job) <= ?), ''), coalesce(timeline, '')"
      " FROM jobs WHERE id = ? AND owner = coalesce(?, owner)",
      Record::kLongestJob, id, viewer);
  if (!row.next()) return std::nullopt;
  return Record{.submitted = row.real(0),
                .ended = row.is_null(1) ? std::nullopt : std::optional(row.real(1)),
                .report = std::string(row.text(2)),
                .job = std::string(row.text(3)),
                .timeline = std::string(row.text(4))};
}

std::int64_t Tables::count_unended(const Viewer& viewer) {
  Query count = viewer ? database_.query(
                             "SELECT count(*) FROM jobs WHERE owner = ? AND ended IS NULL", viewer)
                       : database_.query("SELECT count(*) FROM jobs WHERE state = 'queued'");
  count.next();
  return count.integer(0);
}

std::vector<std::string> Tables::first_unended(const Viewer& viewer, std::int64_t most) {
  return texts(
      database_.query("SELECT id FROM work CROSS JOIN jobs USING (serial) WHERE ended IS NULL"
                      " AND owner = coalesce(?, owner) ORDER BY priority, work.serial LIMIT ?",
                      viewer, most));
}

std::vector<std::string> Tables::last_ended(const Viewer& viewer,
                                            const std::optional<std::string>& before,
                                            std::int64_t most) {
  double ended = std::numeric_limits<double>::max();
  Serial serial = 0;
  if (before) {
    Query row = database_.query(
        "SELECT ended, serial FROM jobs WHERE id = ? AND owner = coalesce(?, owner)", before,
        viewer);
    if (!row.next()) return {};
    ended = row.real(0);
    serial = row.integer(1);
  }
  if (!viewer) {
    return texts(
        database_.query("SELECT id FROM jobs WHERE ended <= ?1 AND (ended < ?1 OR serial < ?2)"
                        " ORDER BY ended DESC, serial DESC LIMIT ?3",
                        ended, serial, most));
  }
  return texts(database_.query(
      "SELECT id FROM jobs WHERE ended <= ?1 AND (ended < ?1 OR serial < ?2) AND owner = ?4"
      " ORDER BY ended DESC, serial DESC LIMIT ?3",
      ended, serial, most, viewer));
}

}  // namespace headrace::store
