#include "core/format/spread_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <span>
#include <vector>

#include "core/format/roots.hpp"

namespace headrace {
namespace {

using Stretch = BoxCopy::Stretch;

/// Gathers elements that are neighbours in the file.
class Gatherer {
 public:
  Gatherer(const File& file, Index element_bytes, RowCopy copy_row)
      : file_(&file), size_(element_bytes), copy_row_(copy_row) {}

  void add(std::span<const Stretch> stretches, Index byte, const std::byte* from) {
    const Stretch outer = stretches.empty() ? Stretch{} : stretches.front();
    if (stretches.size() <= 1 && outer.to == 1) {
      add_run(outer, byte, from);
      return;
    }
    for (Index i = 0; i < outer.count; ++i) {
      add(stretches.subspan(1), byte + (i * outer.to * size_), from + (i * outer.from * size_));
    }
  }

  void flush() {
    file_->write_data(start_, bytes_);
    bytes_.clear();
  }

 private:
  static constexpr Index kMostBytes = kMiB;

  void add_run(const Stretch& run, Index byte, const std::byte* from) {
    for (Index done = 0; done < run.count;) {
      const Index at = byte + (done * size_);
      if (at != start_ + std::ssize(bytes_) || std::ssize(bytes_) == kMostBytes) flush();
      const Index held = std::ssize(bytes_);
      const Index count = std::min(run.count - done, (kMostBytes - held) / size_);
      start_ = at - held;
      bytes_.resize(held + (count * size_));
      copy_row_(bytes_.data() + held, 1, from + (done * run.from * size_), run.from, count, size_);
      done += count;
    }
  }

  const File* file_;
  Index size_;
  RowCopy copy_row_;
  Index start_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace

bool join_if_spread(const File& file) {
  const int descriptor = file.descriptor();
  if ((::fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_RDONLY) return false;
  std::error_code unknown;  // without /proc, the safe answer costs only speed
  const std::string real =
      std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", descriptor), unknown);
  if (unknown) return true;
  if (real.find(fmt::format("/{}{}", kHiddenPrefix, kSpreadPrefix)) == std::string::npos)
    return false;
  // Linux's NFS client widens a write to its whole page, unless some part of the file is locked.
  const struct flock part{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_len = 1};
  if (::fcntl(descriptor, F_OFD_SETLK, &part) != 0)
    throw file_error(ErrorKind::output, "lock", file.path());
  return true;
}

void write_unmapped(const File& file, Index first_byte, const BoxCopy& rows, const std::byte* from,
                    RowCopy copy_row) {
  Gatherer gatherer(file, rows.element_bytes(), copy_row);
  gatherer.add(rows.stretches(), first_byte, from);
  gatherer.flush();
}

}  // namespace headrace
