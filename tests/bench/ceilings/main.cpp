// What this host allows any program, in GB/s. It shares no code with Headrace, which it judges.
//   headrace-ceilings read DIR GIB    a cached file to the device
//   headrace-ceilings pin DIR GIB     the same, with some threads pinning its pages instead
//   headrace-ceilings write DIR GIB   memory to one new file
//   headrace-ceilings relay DIR GIB   a cached file through the device, to new files of 2 MiB
//   headrace-ceilings merge DIR GIB   the same, reading two bytes for each that it writes
#include <sched.h>

#include <array>
#include <cstdio>
#include <map>
#include <set>
#include <tuple>

#include "tests/bench/ceilings/mapped_file.hpp"
#include "tests/bench/ceilings/relay.hpp"

namespace ceilings {
namespace {

constexpr int kTries = 2;

/// One thread's way to the device: a stream, and three pinned slots that take turns.
class Lane {
 public:
  void send(const char* from, Copy copy) {
    const Slot& slot = slots_.at(sent_++ % slots_.size());
    check(cudaEventSynchronize(slot.emptied.get()));
    copy(static_cast<char*>(slot.host.get()), from, kSlot);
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

unsigned allowed_cores() {
  cpu_set_t allowed;
  check(::sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
  return CPU_COUNT(&allowed);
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
  const MappedFile file = MappedFile::input(folder, size, cores);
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

void run(const std::vector<std::string>& words) {
  const std::map<std::string, std::function<decltype(measure_read)>> modes{
      {"read", measure_read},
      {"pin", measure_pinning},
      {"write", measure_write},
      {"relay", std::bind_front(measure_relay, 1)},
      {"merge", std::bind_front(measure_relay, 2)}};
  if (words.size() != 3 || !modes.contains(words[0])) {
    throw std::invalid_argument("usage: headrace-ceilings read|pin|write|relay|merge DIR GIB");
  }
  const auto& measure = modes.at(words[0]);
  measure(words[1], std::stoul(words[2]) << 30, allowed_cores());
}

}  // namespace
}  // namespace ceilings

int main(int argc, char** argv) try {
  ceilings::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "headrace-ceilings: %s\n", error.what());
  return 1;
}
