#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <tuple>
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
  [[nodiscard]] std::vector<std::string> conclude() const;

  /// On all cores. Of several errors, it throws that of the lowest number.
  void for_each(Index first, const std::function<void(Index)>& visit) const;
  [[nodiscard]] Error changed(Index number) const;

 private:
  /// Identity, size and time of modification.
  using Stamp = std::tuple<FileId, Index, Index, Index>;

  struct Member {
    std::string path;
    std::optional<std::string> name;
    const Format* format = nullptr;  // until it is first opened
    Stamp stamp;
    bool has_warned = false;
  };

  [[nodiscard]] Stamp stamp_of(const std::string& path) const;
  void check_unchanged(Index number) const;

  const Files* files_;
  InputSpec spec_;
  std::string title_;
  std::vector<Member> members_;
  std::mutex mutex_;
  std::map<Index, std::vector<std::string>> warnings_;  // of the first few that have any
};

}  // namespace headrace
