#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/array/plain_array.hpp"
#include "core/format/file.hpp"
#include "core/format/read_ahead.hpp"

namespace headrace {

/// A file reached through memory, which many threads read or fill several times faster than
/// through system calls. Only the windows in use are mapped, whatever the file's size.
class MappedFile {
 public:
  /// The most that a Window keeps mapped.
  static constexpr Index kWindowBytes = 32 * kMiB;

  /// One thread's view of the file, moving forwards.
  class Window {
   public:
    Window(MappedFile& file, bool writing);
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;
    ~Window();

    /// Starts bringing in a range that will be read before the next `release`.
    void announce(Index offset, Index bytes);
    /// Calls `use` with the start of a range; it must own nothing. A full disk, a failed read or a
    /// truncated file throws.
    void access(Index offset, Index bytes, const std::function<void(std::byte*)>& use);
    /// Ends a round of accesses. A writer may have to wait for the disk, and learn that it failed.
    void release();

   private:
    void unmap();
    void move_on();
    void prepare_to_write(Extent pages);

    MappedFile* file_;
    std::shared_ptr<std::byte> mapping_;
    bool writing_;
    Extent mapped_;
    Index dirtied_ = 0;  // at most, within that
    Index runs_ = 0;     // that were dirtied
    std::optional<ReadAhead::Reader> reader_;
  };

  explicit MappedFile(std::shared_ptr<File> file);

  [[nodiscard]] const File& file() const { return *file_; }

  /// As `PlainArray::lend`.
  [[nodiscard]] std::unique_ptr<PageLoan> lend(Index offset, Index bytes);

 private:
  class Loan;
  /// A mapping of the whole file that one loan at a time uses.
  struct View {
    std::shared_ptr<std::byte> mapping;
    Index traversed = 0;
  };

  std::shared_ptr<std::byte> mapping();
  void retire(Index bytes);
  void reserve_ahead(std::byte* mapping, Index end);
  void reserve(Index offset, Index bytes) const;
  void make_huge(std::byte* mapping, Index offset, Index bytes);

  std::shared_ptr<File> file_;
  std::mutex mapping_mutex_;
  std::shared_ptr<std::byte> mapping_;
  Index traversed_ = 0;
  std::vector<View> spare_views_;
  std::atomic<Index> claimed_ = 0;  // by some writer, to reserve
  std::atomic<bool> wants_huge_pages_;
};

}  // namespace headrace
