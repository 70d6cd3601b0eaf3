#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/format/format.hpp"

namespace headrace {

/// The paths that a glob, a list or the key `concat` joins, each perhaps with "::NAME". Nothing if
/// the input is one plain file.
std::optional<std::vector<std::string>> member_paths(const Files& files, const InputSpec& spec);

/// The files of a joined input. It holds none open, and keeps only what it takes to open each again
/// and to know it for the same. Many threads may call it, each for another member.
class Members {
 public:
  /// The spec's keys apply to each.
  Members(const Files& files, InputSpec spec, std::vector<std::string> paths);

  [[nodiscard]] Index count() const { return std::ssize(members_); }
  /// For messages: the glob, or the start of the list.
  [[nodiscard]] const std::string& title() const { return title_; }
  [[nodiscard]] const std::string& path(Index number) const { return members_[number].path; }

  /// Throws if it has changed since it was first opened.
  Input open(Index number);
  /// Throws if it changed while it was open, and keeps its warnings.
  void close(Index number, const Input& input);
  /// Throws if any has changed. Gives the first few members' warnings, and a count of the others.
  [[nodiscard]] std::vector<std::string> conclude();
  [[nodiscard]] Fingerprint fingerprint();
  /// As `Input` has it. None may be open.
  void review();

  /// On all cores. Of several errors, it throws that of the lowest number.
  void for_each(Index first, const std::function<void(Index)>& visit) const;
  [[nodiscard]] Error changed(Index number) const;

 private:
  struct Member {
    std::string path;
    std::optional<std::string> name;
    const Format* format = nullptr;  // until it is first opened
    Version version;
    bool is_compound = false;  // a store, or a file that names others, so `version` is not all
    std::optional<Fingerprint> fingerprint;  // of a store, only once it is needed
    bool has_warned = false;
  };

  [[nodiscard]] Input reopen(Index number) const;
  /// The first that is asked for stays.
  Fingerprint fingerprint_once(Index number, const Input* opened);
  void check_unchanged(Index number) const;

  const Files* files_;
  InputSpec spec_;
  std::string title_;
  std::vector<Member> members_;
  std::mutex mutex_;                                    // guards the members' fingerprints too
  std::map<Index, std::vector<std::string>> warnings_;  // of the first few that have any
};

}  // namespace headrace
