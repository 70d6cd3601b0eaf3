#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "core/array/array.hpp"
#include "core/format/folder.hpp"

namespace headrace {

/// The temporaries of one piece of work, which every worker with its id shares. Nothing is touched
/// until one is asked for, and destroying this removes nothing. Calls may come from any thread.
class Scratch {
 public:
  Scratch(std::shared_ptr<const Folder> outer, const std::string& work_id);

  /// Creates or joins a temporary's file.
  [[nodiscard]] std::shared_ptr<File> file(std::size_t number);
  /// Whether the temporary is there, and so long.
  [[nodiscard]] bool holds(std::size_t number, Index bytes) const;
  /// The space that they all take now.
  [[nodiscard]] Index held_bytes() const;

  /// Makes those that were asked for survive a loss of power.
  void sync();
  /// Gives back a temporary's space. Reading it afterwards fails, on any worker.
  void release(std::size_t number);
  /// Removes every temporary of the id, whichever process made it.
  void discard() const;

 private:
  std::shared_ptr<const Folder> outer_;
  std::string name_;  // of a hidden folder, so that discarding never lists the user's

  std::mutex mutex_;
  std::optional<Folder> folder_;
  std::map<std::size_t, std::shared_ptr<File>> files_;
  bool are_names_synced_ = true;
};

/// A temporary in a file, or in memory. The layout is dense.
std::shared_ptr<Array> temporary_in(const std::shared_ptr<File>& file, const Layout& layout);
std::shared_ptr<Array> temporary_in_memory(const Layout& layout);

}  // namespace headrace
