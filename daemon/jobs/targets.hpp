#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/store/rows.hpp"
#include "proto/json.hpp"

namespace headrace::jobs {

/// The files and folders that live jobs write. Two clash if they are one, or one holds the other.
class Targets {
 public:
  /// Every name in a folder that is a number between these.
  struct Series {
    std::string prefix;
    std::string suffix;
  };

 private:
  struct Entry {
    const store::Ticket* writer;
    std::unique_ptr<Series> series;
  };
  using Entries = std::multimap<std::string, Entry>;  // by path, which for a series is its folder

 public:
  using Claim = std::vector<Entries::iterator>;
  struct Clash {
    std::string output;  // its name in the new job
    std::string path;
    const store::Ticket* writer;
  };

  /// `targets` is what a worker's `plan` gave.
  [[nodiscard]] std::optional<Clash> find_clash(const proto::Json& targets) const;
  [[nodiscard]] Claim claim(const proto::Json& targets, const store::Ticket& writer);
  void release(const Claim& claim);

 private:
  [[nodiscard]] const Entry* at_or_above(const std::string& path, const Series* series) const;
  [[nodiscard]] const Entry* below(const std::string& path, const Series* series) const;

  Entries entries_;
};

}  // namespace headrace::jobs
