#include "tests/bench/ceilings/relay.hpp"

#include <array>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "tests/bench/ceilings/mapped_file.hpp"

namespace ceilings {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kChunk = std::size_t{2} << 20;

struct Way {
  std::size_t inputs;  // bytes read for each that is written
  std::size_t piece;   // short ones may stay in the cache
  Copy copy;
};

/// One thread's way through the device. A piece crosses while the one before it is written.
class Relay {
 public:
  void pass(const char* window, const Way& way, const fs::path& folder) {
    const std::size_t pieces = kWindow / (way.inputs * way.piece);
    for (std::size_t i = 0; i <= pieces; ++i) {
      if (i < pieces) send(slots_.at(i % 2), window + (i * way.inputs * way.piece), way);
      if (i > 0) write(slots_.at((i - 1) % 2), (i - 1) * way.piece, way.piece, folder);
    }
  }

 private:
  struct Slot {
    Owned<void> in = own<void, std::size_t, unsigned>(cudaHostAlloc, cudaFreeHost, 2 * kChunk, 0);
    Owned<void> out = own<void, std::size_t, unsigned>(cudaHostAlloc, cudaFreeHost, kChunk, 0);
    Owned<CUevent_st> back =
        own(cudaEventCreateWithFlags, cudaEventDestroy, cudaEventDisableTiming);
  };

  void send(const Slot& slot, const char* from, const Way& way) {
    const std::size_t bytes = way.inputs * way.piece;
    cudaStream_t stream = stream_.get();
    way.copy(static_cast<char*>(slot.in.get()), from, bytes);
    check(cudaMemcpyAsync(device_.get(), slot.in.get(), bytes, cudaMemcpyDefault, stream));
    check(cudaMemcpyAsync(slot.out.get(), device_.get(), way.piece, cudaMemcpyDefault, stream));
    check(cudaEventRecord(slot.back.get(), stream));
  }

  static void write(const Slot& slot, std::size_t at, std::size_t bytes, const fs::path& folder) {
    const fs::path path = folder / std::to_string(at / kChunk);
    const int descriptor = ::open(path.c_str(), O_CREAT | O_WRONLY, S_IRUSR | S_IWUSR);
    check(descriptor >= 0, path);
    const Owned<void> closer(nullptr, [descriptor](void*) { ::close(descriptor); });
    check(cudaEventSynchronize(slot.back.get()));
    check(std::cmp_equal(::pwrite(descriptor, slot.out.get(), bytes, at % kChunk), bytes), path);
  }

  Owned<CUstream_st> stream_ =
      own(cudaStreamCreateWithFlags, cudaStreamDestroy, cudaStreamNonBlocking);
  Owned<void> device_ = own<void, std::size_t>(cudaMalloc, cudaFree, 2 * kChunk);
  std::array<Slot, 2> slots_;
};

/// Is removed with all that it holds, on a thread for each folder in it.
class Scratch {
 public:
  explicit Scratch(const std::string& parent) : path_(parent + "/relay-XXXXXX") {
    check(::mkdtemp(path_.data()) != nullptr, parent);
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::vector<std::future<std::uintmax_t>> removals;
    for (const fs::path& folder : fs::directory_iterator(path_, ignored)) {
      removals.push_back(std::async(std::launch::async, [=] { return fs::remove_all(folder); }));
    }
    removals.clear();
    fs::remove(path_, ignored);
  }

  fs::path new_folder() {
    const fs::path folder = fs::path(path_) / std::to_string(folders_++);
    fs::create_directory(folder);
    return folder;
  }

 private:
  std::string path_;
  std::atomic<int> folders_ = 0;
};

}  // namespace

void measure_relay(std::size_t inputs, const std::string& folder, std::size_t size,
                   unsigned cores) {
  const MappedFile file = MappedFile::input(folder, size, cores);
  std::vector<Relay> relays(cores);
  for (const std::size_t piece : {kChunk, kChunk / 2, kChunk / 4, kChunk / 8}) {
    for (const Copy copy : {copy_past_the_cache, copy_plainly}) {
      Scratch scratch(folder);
      const char* stores = copy == copy_plainly ? "memcpy" : "streaming stores";
      report(fmt::format("pieces of {} KiB, {}", piece >> 10, stores), size / inputs, [&] {
        file.visit(cores, [&](unsigned thread, const char* window) {
          relays[thread].pass(window, {inputs, piece, copy}, scratch.new_folder());
        });
      });
    }
  }
}

}  // namespace ceilings
