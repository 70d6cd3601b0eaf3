#pragma once

#include <filesystem>

#include "daemon/store/sqlite.hpp"

namespace headrace::store {

inline std::filesystem::path database_file(const std::filesystem::path& state) {
  return state / "queue.db";
}

/// Throws Failure if there is a database that this release cannot use. It changes no data.
void check_database(const std::filesystem::path& state);

/// Makes the database, or checks it and brings it up to date. The caller holds the state's lock.
/// Throws Failure, and then leaves what was there as it was.
[[nodiscard]] Database open_database(const std::filesystem::path& state);

}  // namespace headrace::store
