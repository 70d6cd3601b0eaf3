// The ceilings of a file system.

#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <vector>

#include "core/base/thread_pool.hpp"
#include "core/device/device.hpp"
#include "core/format/direct_reader.hpp"
#include "core/format/files.hpp"
#include "core/format/flat_array.hpp"
#include "core/format/page_cache.hpp"
#include "core/probe/ceilings.hpp"
#include "core/probe/host.hpp"
#include "core/probe/timing.hpp"

namespace headrace {
namespace {

constexpr Index kPiece = 4 * kMiB;
constexpr Index kFirstBytes = 64 * kMiB;
constexpr Index kMostBytes = 4 * kGiB;
constexpr int kMostThreads = 32;

/// Moves pieces as the pipeline does, with a buffer for each thread.
class FileProbe {
 public:
  explicit FileProbe(const std::filesystem::path& folder) : folder_(files_.scratch_folder(folder)) {
    for (Index thread = 0; thread < threads_.size(); ++thread) fill_with_noise(buffer(thread));
  }

  /// Grows the file until writing it takes long enough to time.
  FileCeilings measure(Index most_bytes) {
    constexpr Index kRunsInASecond = 4;
    FileCeilings ceilings;
    for (bytes_ = std::min(kFirstBytes, most_bytes);; bytes_ *= 4) {
      ceilings.write = write_one();
      if (bytes_ * kRunsInASecond > ceilings.write || 4 * bytes_ > most_bytes) break;
    }
    const bool is_in_memory = lives_in_memory(file_->descriptor());
    if (!is_in_memory) ceilings.read = read_cold();
    ceilings.cached_read = read_cached();
    if (is_in_memory) ceilings.read = ceilings.cached_read;
    file_.reset();
    ceilings.write_many = write_many();
    return ceilings;
  }

 private:
  Index write_one() {
    file_ = nameless_file();
    return rate_of(bytes_, [&] {
      file_->grow(bytes_);
      const std::shared_ptr<Array> array = as_array();
      for_each_piece([&](Index offset, Index thread) {
        array->write({{offset, kPiece}}, buffer(thread).data(), {1}, {});
      });
      file_->sync();
    });
  }

  Index write_many() {
    std::vector<std::shared_ptr<File>> files(threads_.size());
    for (auto& file : files) file = nameless_file();
    std::vector<Index> ends(files.size());
    return rate_of(bytes_, [&] {
      for_each_piece([&](Index /*offset*/, Index thread) {
        files[thread]->write_data(ends[thread], buffer(thread));
        ends[thread] += kPiece;
      });
      threads_.parallel_for(threads_.size(), [&](Index thread) { files[thread]->sync(); });
    });
  }

  Index read_cold() {
    drop_pages(file_->descriptor(), {0, bytes_});
    DirectReader direct(file_->descriptor());
    return rate_of(bytes_, [&] {
      for_each_piece([&](Index offset, Index thread) {
        if (!direct.read(offset, buffer(thread))) file_->read_data(offset, buffer(thread));
      });
    });
  }

  Index read_cached() {
    for_each_piece([&](Index offset, Index) { std::ignore = file_->read(offset, kPiece); });
    return best_rate_of(bytes_, [&] {
      const std::shared_ptr<Array> array = as_array();
      for_each_piece([&](Index offset, Index thread) {
        array->read({{offset, kPiece}}, buffer(thread).data(), {1}, {});
      });
    });
  }

  void for_each_piece(const std::function<void(Index offset, Index thread)>& move) {
    std::atomic<Index> next = 0;
    threads_.parallel_for(threads_.size(), [&](Index thread) {
      for (Index at = next.fetch_add(kPiece); at < bytes_; at = next.fetch_add(kPiece))
        move(at, thread);
    });
  }

  [[nodiscard]] std::shared_ptr<File> nameless_file() const {
    const std::string name = fmt::format(".headrace-doctor-{}", ::getpid());
    std::shared_ptr<File> file = folder_.create(name, S_IRUSR | S_IWUSR, folder_.path());
    folder_.remove(name);
    return file;
  }

  [[nodiscard]] std::shared_ptr<Array> as_array() const {
    return flat_array(file_, Layout::c_order(DType::uint8, {bytes_}), 0, std::endian::native);
  }

  [[nodiscard]] Bytes buffer(Index thread) const {
    return Bytes(buffers_.get() + (thread * kPiece), kPiece);
  }

  Files files_{{}};
  Folder folder_;
  ThreadPool threads_{"probe", std::min(available_cores(), kMostThreads)};
  Memory buffers_ = reserve_host_memory(threads_.size() * kPiece);
  std::shared_ptr<File> file_;
  Index bytes_ = 0;
};

}  // namespace

FileCeilings measure_file_system(const std::filesystem::path& folder) {
  const Index free = describe_file_system(folder).free_bytes;
  const Index most = round_down(std::min({kMostBytes, free / 4, usable_memory() / 8}), kPiece);
  if (most == 0) {
    throw Error(ErrorKind::output, "{} has too little free space to be measured", folder.string());
  }
  return FileProbe(folder).measure(most);
}

}  // namespace headrace
