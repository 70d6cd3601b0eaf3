#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/engine/conditions.hpp"
#include "core/engine/summary.hpp"
#include "core/format/logbook.hpp"

namespace headrace {

/// The first record: which job this is, and enough to remove what it leaves without that job.
struct Opening {
  struct File {
    std::string path;
    std::optional<std::string> format;
  };

  std::uint64_t job = 0;  // a digest
  std::vector<File> outputs;
};

/// What must be the same for other processes to go on with the work.
struct Basis {
  std::string release;
  std::string device_kind;
  Budgets budgets;
  std::uint64_t plan = 0;  // a digest
  std::string scratch;     // the folder that holds the temporaries' own
};

using Fingerprints = std::vector<std::uint64_t>;  // by input; 0 for a pipe

Fingerprints fingerprints_of(const std::vector<Input>& inputs);

/// Says that the outputs are whole, and need only their names.
struct Receipt {
  std::string sealed;   // what the destinations need for that
  Fingerprints inputs;  // only of a local run
  PlanSummary plan;
  Conclusion conclusion;
};

/// What has been made to survive a loss of power.
struct Progress {
  std::map<std::size_t, std::set<Index>> segments;  // by pass
  std::set<std::size_t> closed;                     // passes whose closing sweeps are done

  [[nodiscard]] bool empty() const { return segments.empty() && closed.empty(); }
  [[nodiscard]] bool has(std::size_t pass, Index segment) const;
  void add(const Progress& more);
};

/// All that a journal says.
struct History {
  std::optional<Opening> opening;
  std::optional<Basis> basis;
  std::string tuning;
  std::optional<std::string> mark;  // by which the outputs' hidden files are known
  std::optional<Fingerprints> inputs;
  Progress progress;
  std::optional<Receipt> receipt;
};

/// The records of one piece of work, in the format that docs/resume.md describes. One thread of a
/// process uses it at a time.
class Journal {
 public:
  static constexpr int kVersion = 1;

  explicit Journal(Logbook book) : book_(std::move(book)) {}

  [[nodiscard]] const Logbook& book() const { return book_; }
  /// Throws if a later release wrote it.
  [[nodiscard]] History read() const;

  void record(const Opening& opening);
  void record(const Basis& basis);
  void record_tuning(const std::string& tuning);
  void record_mark(const std::string& mark);
  void record(const Fingerprints& inputs);
  /// What these two speak of must have been synced.
  void record(const Progress& progress);
  void record(const Receipt& receipt);
  void sync() { book_.sync(); }

 private:
  Logbook book_;
};

}  // namespace headrace
