// A collection and each of its objects have a header of 16 bytes, whose second half is a size. An
// object's begins with its number, and number 0 is the free space, whose size counts its header.
#include "core/format/hdf5/global_heap.hpp"

#include <boost/endian/conversion.hpp>

namespace headrace::hdf5 {
namespace {

constexpr Index kHeaderBytes = 16;
constexpr Index kMostHeapBytes = 256 * kMiB;

Index size_at(const std::string& heap, Index header) {
  return boost::endian::load_little_s64(reinterpret_cast<const unsigned char*>(&heap[header + 8]));
}

}  // namespace

bool is_sound_heap(const std::function<std::string(Index)>& read) {
  const std::string header = read(kHeaderBytes);
  const Index size = std::ssize(header) == kHeaderBytes ? size_at(header, 0) : 0;
  if (size < kHeaderBytes || size > kMostHeapBytes) return false;
  const std::string heap = read(size);
  if (std::ssize(heap) < size) return false;
  for (Index at = kHeaderBytes; at + kHeaderBytes <= size;) {
    const bool is_free = heap[at] == 0 && heap[at + 1] == 0;
    const Index bytes = size_at(heap, at);
    if (bytes < (is_free ? kHeaderBytes : 0) || bytes > size) return false;
    at += is_free ? bytes : kHeaderBytes + round_up(bytes, 8);
    if (at > size) return false;
  }
  return true;
}

}  // namespace headrace::hdf5
