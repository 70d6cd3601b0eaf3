#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

#include "core/format/folder.hpp"

namespace headrace {

/// Where chunks were appended to a file whose own index is written last. It lies in a hidden file
/// beside that one from the first checkpoint on, so that another process can go on appending.
class Ledger {
 public:
  struct Entry {
    Index array = 0;  // of those in the file
    Index chunk = 0;
    Index offset = 0;
    Index bytes = 0;
  };

  /// Reads what has been saved under the name, up to any entry that a loss of power has torn.
  Ledger(const Folder& folder, std::string name, std::filesystem::path shown);

  /// Those read, in the order of adding. A chunk may come twice, and one that no checkpoint has
  /// covered may not hold its data.
  [[nodiscard]] std::vector<Entry> take_earlier() { return std::move(earlier_); }
  /// From any thread.
  void add(const Entry& entry);
  /// Makes what has been added survive a loss of power. One thread may do so while others add.
  void save(const Folder& folder);

 private:
  std::string name_;
  std::filesystem::path shown_;
  std::vector<Entry> earlier_;
  Index saved_bytes_ = 0;
  std::uint32_t checksum_ = 0;  // of all that is saved
  bool is_name_synced_ = false;

  std::mutex mutex_;
  std::vector<Entry> unsaved_;
};

}  // namespace headrace
