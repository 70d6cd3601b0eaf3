#include "core/format/direct_reader.hpp"

#include <fcntl.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "core/format/page_cache.hpp"

namespace headrace {
namespace {

constexpr Index kSector = 4 * kKiB;  // the largest that disks have

}  // namespace

// Direct I/O moves whole sectors to aligned memory. As many as fit land within `to`, and the last
// few beside it. The bytes then move to their places.
bool DirectReader::read(Index offset, Bytes to) {
  std::call_once(opened_, [this] { direct_ = reopen(cached_, O_RDONLY | O_DIRECT); });
  void* start = to.data();
  std::size_t room = to.size();
  if (!direct_ || std::align(kSector, kSector, start, room) == nullptr) return false;

  const Extent sectors = Extent{offset, offset + std::ssize(to)}.widened(kSector);
  const Bytes within(static_cast<std::byte*>(start), round_down(static_cast<Index>(room), kSector));
  alignas(kSector) std::array<std::byte, 4 * kSector> beside{};
  const std::array<iovec, 2> parts{
      {{within.data(), within.size()}, {beside.data(), sectors.bytes() - within.size()}}};
  const Index unwanted = offset - sectors.begin;
  if (::preadv(direct_.get(), parts.data(), parts.size(), sectors.begin) <
      unwanted + std::ssize(to)) {
    return false;
  }

  const Bytes landed = within.subspan(unwanted);
  if (landed.data() != to.data()) std::memmove(to.data(), landed.data(), landed.size());
  std::ranges::copy(std::span(beside).first(to.size() - landed.size()),
                    to.subspan(landed.size()).begin());
  return true;
}

}  // namespace headrace
