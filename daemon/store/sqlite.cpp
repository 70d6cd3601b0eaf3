#include "daemon/store/sqlite.hpp"

#include <sqlite3.h>

#include <cerrno>
#include <system_error>

#include "proto/failure.hpp"

namespace headrace::store {
namespace {

constexpr int kBusyMilliseconds = 2000;  // only another program, such as a backup, makes it busy

void check(sqlite3* connection, int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  int cause = status == SQLITE_FULL ? ENOSPC : 0;
  if (status == SQLITE_IOERR || status == SQLITE_CANTOPEN) {
    // SQLite does not note the system's error for every operation, such as a commit.
    cause = sqlite3_system_errno(connection) != 0 ? sqlite3_system_errno(connection) : errno;
  }
  if (status == SQLITE_CORRUPT && errno == EIO) cause = EIO;  // which it takes for damage
  std::string message = sqlite3_errmsg(connection);
  if (cause != 0) message += fmt::format(" ({})", std::generic_category().message(cause));
  throw proto::Failure(proto::kind::kUnavailable, "{}", message);
}

void check(sqlite3_stmt* statement, int status) { check(sqlite3_db_handle(statement), status); }

}  // namespace

void Query::Reset::operator()(sqlite3_stmt* statement) const {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

bool Query::next() {
  errno = 0;
  const int status = sqlite3_step(statement_.get());
  check(statement_.get(), status);
  return status == SQLITE_ROW;
}

bool Query::is_null(int column) const {
  return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Query::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

double Query::real(int column) const { return sqlite3_column_double(statement_.get(), column); }

std::string_view Query::text(int column) const {
  const auto* const bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Query::bind(int place, std::int64_t value) {
  check(statement_.get(), sqlite3_bind_int64(statement_.get(), place, value));
}

void Query::bind(int place, double value) {
  check(statement_.get(), sqlite3_bind_double(statement_.get(), place, value));
}

void Query::bind(int place, std::string_view value) {
  check(statement_.get(), sqlite3_bind_text64(statement_.get(), place, value.data(), value.size(),
                                              SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::filesystem::path& file) {
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(file.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(opened);
  check(opened, status);
  sqlite3_db_config(opened, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, nullptr);
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
  run_script(
      "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;"
      "PRAGMA cache_size = -512");
}

std::int64_t Database::integer(const char* sql) {
  Query row = query(sql);
  row.next();
  return row.integer(0);
}

void Database::run_script(const std::string& sql) {
  errno = 0;
  check(connection_.get(), sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::transact(const std::function<void()>& changes) {
  try {
    change("BEGIN IMMEDIATE");
    changes();
    change("COMMIT");
  } catch (...) {
    // It fails, harmlessly, where SQLite has already rolled back.
    sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Database::tidy_on_close() {
  sqlite3_db_config(connection_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, nullptr);
}

sqlite3_stmt* Database::prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* made = nullptr;
    check(connection_.get(), sqlite3_prepare_v2(connection_.get(), sql, -1, &made, nullptr));
    statement.reset(made);
  }
  return statement.get();
}

std::int64_t Database::changes() const { return sqlite3_changes64(connection_.get()); }

}  // namespace headrace::store
