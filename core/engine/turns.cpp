#include "core/engine/turns.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <thread>
#include <utility>

namespace headrace {
namespace {

constexpr std::size_t kLocksFile =
    std::numeric_limits<std::size_t>::max();  // no temporary's number
constexpr Index kJournalByte = 0;
constexpr Index kFirstSegmentByte = 1;

}  // namespace

Turns::Turns(std::shared_ptr<const Journal> journal, Scratch& scratch)
    : journal_(std::move(journal)), locks_(scratch.file(kLocksFile)) {}

Progress Turns::take(std::vector<Index> segments, const std::function<void()>& check) const {
  std::ranges::sort(segments);  // so that no two holders wait for each other
  for (const Index segment : segments) {
    while (!lock(F_OFD_SETLK, F_WRLCK, kFirstSegmentByte + segment)) {
      check();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }
  return reopened().read().progress;
}

void Turns::record(const Progress& progress) const {
  // If this throws, the work fails, and its end gives the lock back.
  std::ignore = lock(F_OFD_SETLKW, F_WRLCK, kJournalByte);
  Journal journal = reopened();
  journal.book().trim();
  journal.record(progress);
  journal.sync();
  std::ignore = lock(F_OFD_SETLK, F_UNLCK, kJournalByte);
}

bool Turns::lock(int command, short type, Index byte) const {
  const struct flock part{.l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
  if (TEMP_FAILURE_RETRY(::fcntl(locks_->descriptor(), command, &part)) == 0) return true;
  if (errno == EAGAIN || errno == EACCES) return false;
  throw file_error(ErrorKind::output, "take the locks that several machines need, in",
                   locks_->path().parent_path());
}

Journal Turns::reopened() const {
  const Logbook& book = journal_->book();
  return Journal(Logbook(book.folder(), book.path().filename()));
}

}  // namespace headrace
