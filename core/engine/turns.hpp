#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/engine/journal.hpp"
#include "core/format/scratch.hpp"

namespace headrace {

/// Keeps machines that share a journal out of each other's way, by locks on the bytes of one file.
/// So no two run a segment at once, none runs one that another has recorded, and their records do
/// not mingle, as appends may over a network. The locks end with this, or with the process.
class Turns {
 public:
  Turns(std::shared_ptr<const Journal> journal, Scratch& scratch);

  /// Waits until these segments of the present pass are this holder's alone, and gives all that is
  /// recorded by then. `check` is called meanwhile, and may throw.
  Progress take(std::vector<Index> segments, const std::function<void()>& check) const;
  /// Records and syncs it.
  void record(const Progress& progress) const;

 private:
  /// False if another has the byte, and the command does not wait.
  [[nodiscard]] bool lock(int command, short type, Index byte) const;
  /// Over a network, only a file that is opened anew is sure to show what others have added.
  [[nodiscard]] Journal reopened() const;

  std::shared_ptr<const Journal> journal_;
  std::shared_ptr<File> locks_;
};

}  // namespace headrace
