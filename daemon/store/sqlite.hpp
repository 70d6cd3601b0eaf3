#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

struct sqlite3;       // NOLINT(readability-identifier-naming): SQLite's name.
struct sqlite3_stmt;  // NOLINT(readability-identifier-naming): SQLite's name.

/// A thin owner of SQLite's handles. Every error is a Failure of the kind `unavailable`.
namespace headrace::store {

/// One use of a prepared statement.
class Query {
 public:
  template <class... Values>
  explicit Query(sqlite3_stmt* statement, const Values&... values) : statement_(statement) {
    [[maybe_unused]] int place = 0;
    (bind(++place, values), ...);
  }

  /// Moves to the next row, if there is one.
  bool next();

  [[nodiscard]] bool is_null(int column) const;
  [[nodiscard]] std::int64_t integer(int column) const;
  [[nodiscard]] double real(int column) const;
  /// Valid until the next row.
  [[nodiscard]] std::string_view text(int column) const;

 private:
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  void bind(int place, std::int64_t value);
  void bind(int place, int value) { bind(place, std::int64_t{value}); }
  void bind(int place, double value);
  void bind(int place, std::string_view value);
  template <class Value>
  void bind(int place, const std::optional<Value>& value) {
    if (value) bind(place, *value);
  }

  std::unique_ptr<sqlite3_stmt, Reset> statement_;
};

/// A connection to a file that exists, for one thread at a time.
class Database {
 public:
  explicit Database(const std::filesystem::path& file);

  /// `sql` is one statement, and a literal: it is prepared once, and known again by its address.
  template <class... Values>
  [[nodiscard]] Query query(const char* sql, const Values&... values) {
    return Query(prepared(sql), values...);
  }
  /// As `query`, and returns the number of rows changed.
  template <class... Values>
  std::int64_t change(const char* sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }
  /// The first value that a statement gives.
  [[nodiscard]] std::int64_t integer(const char* sql);
  void run_script(const std::string& sql);
  /// Commits all that `changes` does, or none of it.
  void transact(const std::function<void()>& changes);
  /// Until this is called, closing the connection leaves the file and its log as they are.
  void tidy_on_close();

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* prepared(const char* sql);
  [[nodiscard]] std::int64_t changes() const;

  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace headrace::store
