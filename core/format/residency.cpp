#include "core/format/residency.hpp"

#include <sys/mman.h>
#include <sys/uio.h>

namespace headrace {

std::vector<Extent> Residency::absent(Extent pages, Index file_size) {
  if (!is_owner_) return estimate_absent(pages);
  std::call_once(mapped_, [&] {
    void* start = mmap(nullptr, file_size, PROT_NONE, MAP_SHARED, descriptor_, 0);
    if (start == MAP_FAILED) return;
    mapping_.reset(static_cast<std::byte*>(start),
                   [file_size](std::byte* data) { munmap(data, file_size); });
  });

  const Index page = page_bytes();
  std::vector<unsigned char> states(pages.bytes() / page);
  if (!mapping_ || mincore(mapping_.get() + pages.begin, pages.bytes(), states.data()) != 0) {
    return {pages};
  }
  std::vector<Extent> runs;
  for (Index at = pages.begin; const unsigned char state : states) {
    if ((state & 1U) == 0) {
      if (runs.empty() || runs.back().end != at) runs.push_back({at, at});
      runs.back().end += page;
    }
    at += page;
  }
  return runs;
}

// The middle page stands for all, since a neighbour may have brought in those at the ends.
std::vector<Extent> Residency::estimate_absent(Extent pages) const {
  const Index middle = round_down(pages.begin + (pages.bytes() / 2), page_bytes());
  std::byte sample{};
  const iovec to{&sample, 1};
  if (preadv2(descriptor_, &to, 1, middle, RWF_NOWAIT) == 1) return {};
  return {pages};
}

}  // namespace headrace
