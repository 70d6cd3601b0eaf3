#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <span>

#include "tests/bench/ceilings/tools.hpp"

namespace ceilings {

/// A file with no name, so that it is gone however the program ends.
class MappedFile {
 public:
  MappedFile(const std::string& folder, std::size_t size, bool reserve) : size_(size) {
    const int descriptor = ::open(folder.c_str(), O_TMPFILE | O_RDWR, S_IRUSR | S_IWUSR);
    check(descriptor >= 0, folder);
    const Owned<void> closer(nullptr, [descriptor](void*) { ::close(descriptor); });
    check((reserve ? ::fallocate(descriptor, 0, 0, size) : ::ftruncate(descriptor, size)) == 0,
          folder);
    void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    check(start != MAP_FAILED, "mmap");
    bytes_ = {static_cast<char*>(start), [size](char* bytes) { ::munmap(bytes, size); }};
    ::madvise(start, size, MADV_HUGEPAGE);
  }

  /// Noise, mapped as an input is. Unmapping its pages then does not mark them as recently used.
  static MappedFile input(const std::string& folder, std::size_t size, unsigned threads) {
    MappedFile file(folder, size, true);
    file.fill(threads, noise());
    check(::mprotect(file.bytes_.get(), size, PROT_READ) == 0, "mprotect");
    ::madvise(file.bytes_.get(), size, MADV_SEQUENTIAL);
    return file;
  }

  /// Shares the windows among threads. Each is unmapped after use, so every visit starts cold.
  void visit(unsigned threads, const std::function<void(unsigned, char*)>& use) const {
    std::atomic<std::size_t> next = 0;
    const auto work = [&](unsigned thread) {
      for (std::size_t at = 0; (at = next.fetch_add(kWindow)) < size_;) {
        use(thread, bytes_.get() + at);
        ::madvise(bytes_.get() + at, kWindow, MADV_DONTNEED);
      }
    };
    std::vector<std::future<void>> workers(threads);
    for (unsigned i = 0; i < threads; ++i) workers[i] = std::async(std::launch::async, work, i);
    for (auto& worker : workers) worker.get();
  }

  void fill(unsigned threads, std::span<const char> slot) const {
    visit(threads, [&](unsigned, char* window) {
      for (char* to = window; to < window + kWindow; to += kSlot) {
        ::madvise(to, kSlot, MADV_POPULATE_WRITE);
        copy_plainly(to, slot.data(), kSlot);
      }
    });
  }

 private:
  std::size_t size_;
  Owned<char> bytes_;
};

}  // namespace ceilings
