#include <string>

#include "core/format/hdf5/global_heap.hpp"
#include "tests/fuzz/target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace headrace;  // NOLINT(google-build-using-namespace)
  Index most_read = 0;
  const bool is_sound = hdf5::is_sound_heap([&](Index bytes) {
    most_read = bytes;
    return std::string(fuzz::text_of(data, size).substr(0, bytes));
  });
  fuzz::require(!is_sound || most_read <= static_cast<Index>(size), "a sound heap is whole");
  return 0;
}
