#include "daemon/store/schema.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>

#include "daemon/io/descriptor.hpp"
#include "proto/failure.hpp"

namespace headrace::store {
namespace {

namespace fs = std::filesystem;
using proto::Failure;

constexpr std::int64_t kApplicationId = 0x48524143;  // "HRAC"

/// The Nth step leads from version N to the next. A step that has been released never changes.
constexpr std::array kMigrations{R"(
  CREATE TABLE jobs (
    serial    INTEGER PRIMARY KEY,   -- the order of arrival
    id        TEXT NOT NULL UNIQUE,
    owner     TEXT NOT NULL,
    key       TEXT,
    state     TEXT NOT NULL,         -- 'queued' until it has ended
    submitted REAL NOT NULL,         -- seconds since 1970
    ended     REAL,
    report    TEXT NOT NULL
  ) STRICT;
  CREATE UNIQUE INDEX jobs_by_key ON jobs (owner, key) WHERE key IS NOT NULL;
  CREATE INDEX jobs_by_owner ON jobs (owner);
  CREATE INDEX jobs_by_state ON jobs (state);
  CREATE INDEX jobs_by_end ON jobs (ended) WHERE ended IS NOT NULL;

  -- A row is here until its job has ended and that job's temporaries are gone.
  CREATE TABLE work (
    serial     INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE,
    owner_name TEXT NOT NULL,
    priority   INTEGER NOT NULL,     -- 0 is high, 1 normal and 2 low
    timeout    REAL,
    uses_pipes INTEGER NOT NULL,
    is_endless INTEGER NOT NULL,
    attempts   INTEGER NOT NULL DEFAULT 0,
    losses     INTEGER NOT NULL DEFAULT 0,
    strikes    INTEGER NOT NULL DEFAULT 0,
    furthest   INTEGER NOT NULL DEFAULT 0,
    is_suspect INTEGER NOT NULL DEFAULT 0,
    seconds    REAL NOT NULL DEFAULT 0,
    targets    TEXT NOT NULL,
    job        TEXT NOT NULL
  ) STRICT;
)",
                                 R"(
  -- Both are set when the job ends, for the status page.
  ALTER TABLE jobs ADD COLUMN job TEXT;
  ALTER TABLE jobs ADD COLUMN timeline TEXT;
  CREATE INDEX jobs_by_owner_and_end ON jobs (owner, ended);
)"};
constexpr auto kVersion = std::ssize(kMigrations);

/// SQLite gives its other files the mode of this one.
void create_if_absent(const fs::path& file) {
  const io::Descriptor made(
      ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!made && errno != EEXIST) throw Failure::from_errno(proto::kind::kInvalid, "cannot make it");
}

/// SQLite syncs the state directory, but the folders that lead to it may be as new.
void sync_folders_above(const fs::path& state) {
  for (fs::path folder = fs::canonical(state); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (::access(folder.c_str(), R_OK | W_OK) != 0) return;  // nothing was made there
    const io::Descriptor opened(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!opened || ::fsync(opened.get()) != 0) {
      throw Failure::from_errno(proto::kind::kInvalid, "cannot sync " + folder.string());
    }
  }
}

/// 0 for a database that is still empty.
std::int64_t checked_version(Database& database) {
  const std::int64_t version = database.integer("PRAGMA user_version");
  if (version > kVersion) {
    throw Failure(proto::kind::kInvalid,
                  "its schema has version {}, from a newer release; this one knows up to {}",
                  version, kVersion);
  }
  if (version == 0 && database.integer("SELECT count(*) FROM sqlite_schema") == 0) return 0;
  if (version <= 0 || database.integer("PRAGMA application_id") != kApplicationId) {
    throw Failure(proto::kind::kInvalid, "it is not one of Headrace's");
  }
  Query fault = database.query("PRAGMA quick_check(1)");
  if (fault.next() && fault.text(0) != "ok") {
    const std::string_view lines = fault.text(0);
    throw Failure(proto::kind::kInvalid, "it is damaged ({})", lines.substr(lines.rfind('\n') + 1));
  }
  return version;
}

void migrate(Database& database, std::int64_t version) {
  database.transact([&] {
    for (; version < kVersion; ++version) database.run_script(kMigrations.at(version));
    database.run_script(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}",
                                    kApplicationId, kVersion));
  });
}

Failure refusal(const fs::path& state, const Failure& cause) {
  return Failure(proto::kind::kInvalid,
                 "cannot use the database {}: {}; the jobs in it are left as they are",
                 database_file(state).string(), cause.message);
}

}  // namespace

void check_database(const fs::path& state) try {
  if (std::error_code error; !fs::exists(database_file(state), error)) return;
  Database database(database_file(state));
  checked_version(database);
} catch (const Failure& cause) {
  throw refusal(state, cause);
}

Database open_database(const fs::path& state) try {
  create_if_absent(database_file(state));
  Database database(database_file(state));
  const std::int64_t version = checked_version(database);
  if (version == 0) sync_folders_above(state);
  database.run_script("PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 8388608");
  if (version < kVersion) migrate(database, version);
  database.tidy_on_close();
  return database;
} catch (const Failure& cause) {
  throw refusal(state, cause);
}

}  // namespace headrace::store
