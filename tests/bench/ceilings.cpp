// What this host allows any program, in GB/s. It shares no code with Headrace, which it judges.
//   headrace-ceilings read DIR GIB    a cached file to the device
//   headrace-ceilings pin DIR GIB     the same, with some threads pinning its pages instead
//   headrace-ceilings write DIR GIB   memory to one new file
#include <cuda_runtime.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <random>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <system_error>
#include <tuple>
#include <vector>

namespace {

constexpr std::size_t kSlot = std::size_t{4} << 20;  // one copy
constexpr std::size_t kWindow = 16 * kSlot;          // what a thread takes at a time
constexpr int kTries = 2;

using Copy = void (*)(char*, const char*);
template <class T>
using Owned = std::shared_ptr<T>;

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void check(bool succeeded, const std::string& what) {
  if (!succeeded) throw std::system_error(errno, std::generic_category(), what);
}

/// Calls a CUDA function that makes a resource, and owns the result.
template <class T, class... Arguments>
Owned<T> own(cudaError_t (*make)(T**, Arguments...), cudaError_t (*release)(T*),
             std::type_identity_t<Arguments>... arguments) {
  T* made = nullptr;
  check(make(&made, arguments...));
  return {made, release};
}

void copy_plainly(char* to, const char* from) { std::memcpy(to, from, kSlot); }

/// Spares memory the read of each line that is about to be overwritten.
void copy_past_the_cache(char* to, const char* from) {
#ifdef __SSE2__
  constexpr std::size_t kLookAhead = 256;
  auto* target = reinterpret_cast<__m128i*>(to);
  const auto* source = reinterpret_cast<const __m128i*>(from);
  for (std::size_t line = 0; line < kSlot / sizeof(__m128i); line += 4) {
    __builtin_prefetch(source + line + kLookAhead, 0, 2);
    for (auto i = line; i < line + 4; ++i) _mm_stream_si128(target + i, _mm_load_si128(source + i));
  }
  _mm_sfence();
#else
  copy_plainly(to, from);
#endif
}

/// One thread's way to the device: a stream, and three pinned slots that take turns.
class Lane {
 public:
  void send(const char* from, Copy copy) {
    const Slot& slot = slots_.at(sent_++ % slots_.size());
    check(cudaEventSynchronize(slot.emptied.get()));
    copy(static_cast<char*>(slot.host.get()), from);
    check(cudaMemcpyAsync(device_.get(), slot.host.get(), kSlot, cudaMemcpyDefault, stream_.get()));
    check(cudaEventRecord(slot.emptied.get(), stream_.get()));
  }

  /// With no copy by the CPU, which sleeps while the window crosses.
  void lend(char* window) {
    check(cudaHostRegister(window, kWindow, cudaHostRegisterReadOnly));
    const Owned<void> pinned(window, cudaHostUnregister);
    check(cudaMemcpyAsync(device_.get(), window, kWindow, cudaMemcpyDefault, stream_.get()));
    check(cudaEventRecord(crossed_.get(), stream_.get()));
    check(cudaEventSynchronize(crossed_.get()));
  }

 private:
  struct Slot {
    Owned<void> host = own<void, std::size_t, unsigned>(cudaHostAlloc, cudaFreeHost, kSlot, 0);
    Owned<CUevent_st> emptied =
        own(cudaEventCreateWithFlags, cudaEventDestroy, cudaEventDisableTiming);
  };

  Owned<CUstream_st> stream_ =
      own(cudaStreamCreateWithFlags, cudaStreamDestroy, cudaStreamNonBlocking);
  Owned<void> device_ = own<void, std::size_t>(cudaMalloc, cudaFree, kWindow);
  Owned<CUevent_st> crossed_ = own(cudaEventCreateWithFlags, cudaEventDestroy,
                                   cudaEventDisableTiming | cudaEventBlockingSync);
  std::array<Slot, 3> slots_;
  std::size_t sent_ = 0;
};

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

  /// As an input is mapped. Unmapping its pages then does not mark them as recently used.
  void make_read_only() const {
    check(::mprotect(bytes_.get(), size_, PROT_READ) == 0, "mprotect");
    ::madvise(bytes_.get(), size_, MADV_SEQUENTIAL);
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
        copy_plainly(to, slot.data());
      }
    });
  }

 private:
  std::size_t size_;
  Owned<char> bytes_;
};

unsigned allowed_cores() {
  cpu_set_t allowed;
  check(::sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
  return CPU_COUNT(&allowed);
}

std::vector<char> noise() {
  std::vector<char> bytes(kSlot);
  std::ranges::generate(bytes, std::minstd_rand());
  return bytes;
}

void report(const std::string& way, std::size_t bytes, const std::function<void()>& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
  fmt::print("{}: {:.2f}\n", way, static_cast<double>(bytes) / took.count() / 1e9);
}

void measure_read(const std::string& folder, std::size_t size, unsigned cores) {
  const MappedFile file(folder, size, true);
  file.fill(cores, noise());
  std::vector<Lane> lanes(cores);
  for (int i = 0; i < 2 * kTries; ++i) {
    const Copy copy = i < kTries ? copy_plainly : copy_past_the_cache;
    report(i < kTries ? "file to device, memcpy" : "file to device, streaming stores", size, [&] {
      file.visit(cores, [&](unsigned thread, char* window) {
        ::madvise(window, kWindow, MADV_POPULATE_READ);
        for (std::size_t at = 0; at < kWindow; at += kSlot) lanes[thread].send(window + at, copy);
      });
      check(cudaDeviceSynchronize());
    });
  }
}

/// Pinning threads wait much of the time, so they are also tried on top of one for each core.
void measure_pinning(const std::string& folder, std::size_t size, unsigned cores) {
  constexpr std::size_t kFaultAround = 64 << 10;
  const MappedFile file(folder, size, true);
  file.fill(cores, noise());
  file.make_read_only();
  std::vector<Lane> lanes(2 * std::size_t{cores});
  for (const unsigned pinning : {0U, 1U, (cores + 1) / 2, cores}) {
    for (const unsigned copying : std::set{0U, cores - pinning, cores}) {
      if (pinning + copying == 0) continue;
      const std::string others = pinning > 0 ? fmt::format("beside {} pinning", pinning) : "alone";
      report(fmt::format("{} threads copying, {}", copying, others), size, [&] {
        file.visit(pinning + copying, [&](unsigned thread, char* window) {
          if (thread < copying) {
            for (std::size_t at = 0; at < kWindow; at += kSlot) {
              lanes[thread].send(window + at, copy_past_the_cache);
            }
            return;
          }
          // Here, and not under the driver's lock.
          const volatile char* const pages = window;
          for (std::size_t at = 0; at < kWindow; at += kFaultAround) std::ignore = +pages[at];
          lanes[thread].lend(window);
        });
        check(cudaDeviceSynchronize());
      });
    }
  }
}

void measure_write(const std::string& folder, std::size_t size, unsigned cores) {
  const std::vector<char> slot = noise();
  for (const bool reserve : {false, true}) {
    for (const unsigned threads : {cores, (cores + 3) / 4}) {
      std::unique_ptr<MappedFile> file;  // outlives the timing: deleting is no part of writing
      const char* space = reserve ? "reserved first" : "sparse";
      report(fmt::format("one new file, {}, {} threads", space, threads), size, [&] {
        file = std::make_unique<MappedFile>(folder, size, reserve);
        file->fill(threads, slot);
      });
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const std::map<std::string, decltype(&measure_read)> modes{
      {"read", measure_read}, {"pin", measure_pinning}, {"write", measure_write}};
  if (words.size() != 3 || !modes.contains(words[0])) {
    throw std::invalid_argument("usage: headrace-ceilings read|pin|write DIR GIB");
  }
  const auto measure = modes.at(words[0]);
  measure(words[1], std::stoul(words[2]) << 30, allowed_cores());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "headrace-ceilings: %s\n", error.what());
  return 1;
}
