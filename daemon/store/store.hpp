#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "daemon/io/descriptor.hpp"
#include "daemon/store/lane.hpp"

namespace headrace::store {

/// Seconds since 1970.
double now();

/// The database of a state directory, as the loop uses it. Changes that are asked for while one
/// commit is under way share the next, so the number of syncs does not grow with the load.
class Store {
 public:
  using Change = Lane::Task;
  using Done = Lane::Done;
  using Read = std::function<std::optional<std::string>(Tables&)>;
  struct Found {
    std::optional<std::string> text;
    std::optional<proto::Failure> failure;
  };
  using Reply = std::function<void(Found)>;

  /// Locks the directory, and opens or makes its database. Throws Failure.
  /// `on_health` is told of the first commit that fails, and of the next that does not.
  Store(io::EventLoop& loop, const std::filesystem::path& state, Done on_health);

  /// Blocks, so it is for the start.
  void read_now(const std::function<void(Tables&)>& read) const;
  void look_up(Read read, Reply reply) { read_on(lookups_, std::move(read), std::move(reply)); }
  /// For a long read, which must hold up no short one.
  void scan(Read read, Reply reply) { read_on(scans_, std::move(read), std::move(reply)); }

  /// Changes are made in order. `done` is told once this one is on the disk, or has been undone.
  void commit(Change change, Done done);
  /// For what may be lost: it joins the next commit, or has its own within a second.
  void note(Change change);
  /// Commits the notes now.
  void flush();
  [[nodiscard]] bool is_idle() const;

  /// Forgets jobs that ended longer ago than this, from now on. Nothing means never.
  void keep_history(std::optional<std::chrono::milliseconds> history);

 private:
  static void read_on(Lane& lane, Read read, Reply reply);
  void prune();

  io::EventLoop* loop_;
  std::filesystem::path file_;
  Done on_health_;
  io::Descriptor lock_;
  Lane writer_;  // the last to close, which folds the log into the file
  Lane lookups_;
  Lane scans_;

  std::vector<Change> changes_;
  std::vector<Done> awaiting_;
  bool is_due_ = false;
  bool is_failing_ = false;
  io::Subscription next_flush_;
  std::optional<std::chrono::milliseconds> history_;
  io::Subscription next_pruning_;
};

}  // namespace headrace::store
