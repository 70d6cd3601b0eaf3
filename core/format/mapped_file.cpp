#include "core/format/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/base/bus_guard.hpp"
#include "core/format/write_behind.hpp"

namespace headrace {
namespace {

constexpr Index kFaultAround = 64 * kKiB;
constexpr int kAdviseCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1, which glibc 2.36 lacks

/// At a multiple of a huge page, or it could not hold any. Null on failure, with errno.
std::shared_ptr<std::byte> map_aligned(const File& file, int protection) {
  const Index room = file.size() + kHugePage;
  void* start = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  const std::shared_ptr<void> owner(start, [room](void* data) { munmap(data, room); });
  auto space = static_cast<std::size_t>(room);
  std::align(kHugePage, file.size(), start, space);
  start = mmap(start, file.size(), protection, MAP_SHARED | MAP_FIXED, file.descriptor(), 0);
  if (start == MAP_FAILED) return nullptr;
  // With either advice, unmapping pages does not mark them as recently used. Random access also
  // turns off the kernel's read-ahead.
  const bool reads_ahead_itself = protection == PROT_READ && file.read_ahead() != nullptr;
  madvise(start, file.size(), reads_ahead_itself ? MADV_RANDOM : MADV_SEQUENTIAL);
  return {owner, static_cast<std::byte*>(start)};
}

/// A fault also maps the pages around it, and the cache cannot drop a page that is mapped.
void unmap_around(std::byte* mapping, Extent read, Index file_size) {
  const Extent around = read.widened(kFaultAround);
  madvise(mapping + around.begin, std::min(around.end, file_size) - around.begin, MADV_DONTNEED);
}

}  // namespace

MappedFile::MappedFile(std::shared_ptr<File> file)
    : file_(std::move(file)), wants_huge_pages_(lives_in_memory(file_->descriptor())) {}

MappedFile::Window::Window(MappedFile& file, bool writing)
    : file_(&file), mapping_(file.mapping()), writing_(writing) {}

MappedFile::Window::~Window() { unmap(); }

void MappedFile::Window::announce(Index offset, Index bytes) {
  ReadAhead* const read_ahead = file_->file_->read_ahead();
  if (writing_ || read_ahead == nullptr) return;
  if (!reader_) reader_.emplace(*read_ahead);
  reader_->need({offset, offset + bytes});
}

void MappedFile::Window::access(Index offset, Index bytes,
                                const std::function<void(std::byte*)>& use) {
  const Extent pages = Extent{offset, offset + bytes}.widened(page_bytes());
  if (mapped_.bytes() == 0 || pages.begin < mapped_.begin ||
      pages.end - mapped_.begin > kWindowBytes) {
    move_on();
    mapped_ = pages;
  }
  mapped_.end = std::max(mapped_.end, pages.end);
  if (writing_) prepare_to_write(pages);
  if (without_bus_error([&] { use(mapping_.get() + offset); })) return;

  // The signal does not say why. These two do, for the usual causes.
  const File& file = *file_->file_;
  writing_ ? file_->reserve(offset, bytes) : file.check_unchanged();
  throw writing_ ? file_error(ErrorKind::output, "write", file.path(), EIO)
                 : file_error(ErrorKind::input, "read", file.path(), EIO);
}

void MappedFile::Window::prepare_to_write(Extent pages) {
  file_->reserve_ahead(mapping_.get(), pages.end);
  if (file_->file_->write_behind() != nullptr) {
    // A fault brings in folios of up to a huge page, which become dirty as a whole. A short run
    // gets small pages instead.
    const bool is_short = pages.bytes() < kHugePage;
    if (is_short) fetch_pages(file_->file_->descriptor(), pages);
    ++runs_;
    dirtied_ += (is_short ? pages : pages.widened(kHugePage)).bytes();
  }
  // Small pages are written sooner if mapped in one call. Reads go without: a fault maps many
  // cached pages at once, and this would also move each to the kernel's active list, under a global
  // lock.
  if (!file_->wants_huge_pages_) {
    madvise(mapping_.get() + pages.begin, pages.bytes(), MADV_POPULATE_WRITE);
  }
}

void MappedFile::Window::release() {
  move_on();
  reader_.reset();
}

void MappedFile::Window::move_on() {
  const Extent hull = mapped_;
  unmap();
  if (dirtied_ == 0) return;
  const File& file = *file_->file_;
  const std::error_code failure =
      file.write_behind()->wrote(hull, std::exchange(dirtied_, 0), std::exchange(runs_, 0));
  if (failure) {
    throw file_error(ErrorKind::output, "write", file.path(), failure.value());
  }
}

void MappedFile::Window::unmap() {
  if (mapped_.bytes() == 0) return;
  if (writing_) {
    madvise(mapping_.get() + mapped_.begin, mapped_.bytes(), MADV_DONTNEED);
  } else {
    unmap_around(mapping_.get(), mapped_, file_->file_->size());
  }
  file_->retire(std::exchange(mapped_, {}).bytes());
}

/// Neighbouring runs share pages, and CUDA pins an address only once, so each has a view to itself.
class MappedFile::Loan final : public PageLoan {
 public:
  Loan(MappedFile& file, View view, Extent extent)
      : file_(&file), view_(std::move(view)), extent_(extent) {
    if (ReadAhead* const disk = file.file_->read_ahead()) reader_.emplace(*disk).need(extent);
  }
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan() override {
    constexpr Index kBytesPerView = 2 * kGiB;  // as in `retire`
    unmap_around(view_.mapping.get(), extent_, file_->file_->size());
    view_.traversed += std::max(extent_.bytes(), kHugePage);
    const std::scoped_lock lock(file_->mapping_mutex_);
    if (view_.traversed < kBytesPerView) file_->spare_views_.push_back(std::move(view_));
  }

  [[nodiscard]] const std::byte* data() const override {
    return view_.mapping.get() + extent_.begin;
  }
  [[nodiscard]] Bytes pages() const override {
    const Extent whole = extent_.widened(page_bytes());
    return Bytes(view_.mapping.get() + whole.begin, whole.bytes());
  }

  /// Threads take these faults side by side, while a driver would take them under its lock.
  [[nodiscard]] bool fault_in() const {
    return without_bus_error([this] {
      const volatile std::byte* const bytes = data();
      for (Index at = 0; at < extent_.bytes() + kFaultAround; at += kFaultAround) {
        [[maybe_unused]] const std::byte seen = bytes[std::min(at, extent_.bytes() - 1)];
      }
    });
  }

 private:
  MappedFile* file_;
  View view_;
  Extent extent_;
  std::optional<ReadAhead::Reader> reader_;
};

std::unique_ptr<PageLoan> MappedFile::lend(Index offset, Index bytes) {
  View view;
  if (const std::scoped_lock lock(mapping_mutex_); !spare_views_.empty()) {
    view = std::move(spare_views_.back());
    spare_views_.pop_back();
  }
  if (!view.mapping) view.mapping = map_aligned(*file_, PROT_READ);
  if (!view.mapping) return nullptr;
  auto loan = std::make_unique<Loan>(*this, std::move(view), Extent{offset, offset + bytes});
  return loan->fault_in() ? std::move(loan) : nullptr;
}

// The whole file is mapped at once, because each mmap or munmap stops every thread that is taking
// a fault.
std::shared_ptr<std::byte> MappedFile::mapping() {
  const std::scoped_lock lock(mapping_mutex_);
  if (mapping_) return mapping_;
  const bool writable = (fcntl(file_->descriptor(), F_GETFL) & O_ACCMODE) == O_RDWR;
  mapping_ = map_aligned(*file_, writable ? PROT_READ | PROT_WRITE : PROT_READ);
  if (!mapping_) {
    throw file_error(writable ? ErrorKind::output : ErrorKind::input, "map", file_->path());
  }
  return mapping_;
}

// Released pages leave their page tables behind, 2 MiB for each GiB, until the mapping goes.
void MappedFile::retire(Index bytes) {
  constexpr Index kBytesPerMapping = 16 * kGiB;
  constexpr Index kBytesPerTable = 2 * kMiB;
  const std::scoped_lock lock(mapping_mutex_);
  traversed_ += std::max(bytes, kBytesPerTable);
  if (traversed_ < kBytesPerMapping) return;
  traversed_ = 0;
  mapping_.reset();
}

// Allocating in bulk is far cheaper than a page at each fault. The writers share the work, and do
// it well ahead of themselves, so that none waits for another.
void MappedFile::reserve_ahead(std::byte* mapping, Index end) {
  constexpr Index kStride = 16 * kMiB;
  constexpr Index kLead = 16 * kStride;
  const Index goal = std::min(end + kLead, file_->size());
  for (Index from = claimed_; from < goal; from = claimed_) {
    if (!claimed_.compare_exchange_weak(from, from + kStride)) continue;
    const Index bytes = std::min(kStride, file_->size() - from);
    if (wants_huge_pages_ && bytes >= kHugePage)
      make_huge(mapping, from, round_down(bytes, kHugePage));
    reserve(from, bytes);
  }
}

void MappedFile::reserve(Index offset, Index bytes) const {
  if (TEMP_FAILURE_RETRY(fallocate(file_->descriptor(), 0, offset, bytes)) == 0) return;
  if (errno != EOPNOTSUPP) throw file_error(ErrorKind::output, "write", file_->path());
}

// tmpfs adds small pages to a file under one lock, which holds all writers together to a tenth of
// the link's rate. Collapsing a range that has one page fills the rest of it at once.
void MappedFile::make_huge(std::byte* mapping, Index offset, Index bytes) {
  for (Index page = offset; page < offset + bytes; page += kHugePage) reserve(page, 1);
  const bool refused = madvise(mapping + offset, bytes, kAdviseCollapse) != 0 && errno != EAGAIN;
  if (refused) wants_huge_pages_ = false;
}

}  // namespace headrace
