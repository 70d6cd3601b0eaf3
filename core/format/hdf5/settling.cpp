#include "core/format/hdf5/settling.hpp"

#include <unistd.h>

#include <algorithm>
#include <string_view>

namespace headrace::hdf5 {
namespace {

Index end_of(const Extent& extent) { return extent.offset + extent.bytes; }

/// In order, and apart from one another.
std::vector<Extent> merged(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, &Extent::offset);
  std::vector<Extent> apart;
  for (const Extent& extent : extents) {
    if (apart.empty() || end_of(apart.back()) < extent.offset) apart.push_back(extent);
    apart.back().bytes = std::max(apart.back().bytes, end_of(extent) - apart.back().offset);
  }
  return apart;
}

void for_each_part_outside(Extent whole, const std::vector<Extent>& apart, const auto& visit) {
  Index at = whole.offset;
  for (auto next = std::ranges::upper_bound(apart, at, {}, end_of);
       next != apart.end() && next->offset < end_of(whole); ++next) {
    if (at < next->offset) visit(Extent{at, next->offset - at});
    at = end_of(*next);
  }
  if (at < end_of(whole)) visit(Extent{at, end_of(whole) - at});
}

void copy(const File& from, const File& to, Extent extent) {
  off_t read = extent.offset;
  off_t written = extent.offset;
  while (read < end_of(extent)) {
    const ssize_t copied = ::copy_file_range(from.descriptor(), &read, to.descriptor(), &written,
                                             end_of(extent) - read, 0);
    if (copied < 0) throw file_error(ErrorKind::output, "copy", from.path());
    if (copied == 0) {
      throw Error(ErrorKind::output, "{} changed while the job ran", from.path().string());
    }
  }
}

}  // namespace

void settle(Medium& medium, std::shared_ptr<File> file, std::vector<Extent> spared) {
  spared = merged(std::move(spared));
  if (medium.file) {
    for_each_part_outside({0, medium.file->size()}, spared,
                          [&](Extent part) { copy(*medium.file, *file, part); });
  }
  for (const auto& patch : std::exchange(medium.patches, {})) {
    const std::string_view bytes = patch.second;
    for_each_part_outside({patch.first, std::ssize(bytes)}, spared, [&](Extent part) {
      file->write(part.offset, bytes.substr(part.offset - patch.first, part.bytes));
    });
  }
  file->grow(medium.size);
  medium.file = std::move(file);
  medium.is_rehearsal = false;
}

}  // namespace headrace::hdf5
