#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/engine/job.hpp"
#include "core/engine/journal.hpp"
#include "core/format/files.hpp"

namespace headrace {

/// The folders that the engine's settings give for hidden files. They need lie in no root.
struct Grounds {
  std::optional<std::filesystem::path> scratch;
  std::optional<std::filesystem::path> checkpoints;
  std::filesystem::path temporary;  // `scratch`, or else the system's
  Files files{{}};
};

/// Where one piece of work keeps its journal and its temporaries. Making this creates nothing.
class Site {
 public:
  /// `files` are the job's. The id may be empty, for a job that is only planned.
  Site(const Grounds& grounds, const Files& files, std::string id, const Job& job);

  [[nodiscard]] const std::string& id() const { return id_; }
  /// Of `headrace run` or `eval`, whose id comes again when the command does.
  [[nodiscard]] bool is_local() const;
  [[nodiscard]] bool writes_files() const { return !opening_.outputs.empty(); }
  [[nodiscard]] const Opening& opening() const { return opening_; }

  /// The folder for temporaries of so many bytes, of work with this journal or with none.
  [[nodiscard]] std::filesystem::path scratch_path(Index bytes, const Journal* journal) const;
  [[nodiscard]] std::shared_ptr<const Folder> open(const std::filesystem::path& folder) const;

  /// Null if there is none. It is not locked.
  [[nodiscard]] std::unique_ptr<Journal> find_journal() const;
  [[nodiscard]] std::unique_ptr<Journal> make_journal() const;

  /// Removes the unpublished outputs, and then all that the journal speaks of, and the journal.
  void discard(const Journal* journal) const;
  /// The same once no call about spread work holds it, on any machine. Throws if that takes long.
  void discard_when_free() const;
  /// Removes what other work of its sort, local or spread, has abandoned in the folders that this
  /// one writes, if that is old or for one of its outputs. Says whether there was any.
  [[nodiscard]] bool sweep() const;
  /// Throws if other work of its sort is still writing one of its outputs.
  void check_for_rivals() const;

 private:
  /// Those in which a journal may lie, with the one for a new journal first.
  [[nodiscard]] std::vector<std::filesystem::path> homes() const;
  void discard(const std::string& id, const Journal& journal, const History& history) const;
  /// Visits the journals of this user's other work of its sort. Says whether any visit gave true.
  bool visit_others(const std::function<bool(const std::string& id, const Journal&)>& visit) const;

  const Grounds* grounds_;
  const Files* files_;
  std::string id_;
  Opening opening_;
  std::optional<Spread> spread_;
};

}  // namespace headrace
