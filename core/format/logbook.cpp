#include "core/format/logbook.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <boost/crc.hpp>
#include <utility>

namespace headrace {
namespace {

constexpr Index kMostBytes = 64 * kMiB;
constexpr std::size_t kChecksumLength = 9;  // with its space

std::string framed(std::string_view line) {
  boost::crc_32_type checksum;
  checksum.process_bytes(line.data(), line.size());
  return fmt::format("{:08x} {}\n", checksum.checksum(), line);
}

}  // namespace

Logbook::Logbook(std::shared_ptr<const Folder> folder, std::string name)
    : folder_(std::move(folder)),
      name_(std::move(name)),
      file_(folder_->create(name_, S_IRUSR | S_IWUSR, folder_->path() / name_)) {
  if (::fcntl(file_->descriptor(), F_SETFL, O_APPEND) != 0)
    throw file_error(ErrorKind::output, "write", path());
}

FileStatus Logbook::status() const {
  FileStatus status{};
  if (::fstat(file_->descriptor(), &status) != 0)
    throw file_error(ErrorKind::output, "examine", path());
  return status;
}

bool Logbook::try_take(bool assumed) const { return try_lock(LOCK_EX, assumed); }

bool Logbook::try_share() const { return try_lock(LOCK_SH, true); }

bool Logbook::try_lock(int kind, bool assumed) const {
  if (::flock(file_->descriptor(), kind | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) return false;
    if (errno == ENOSYS || errno == ENOLCK || errno == EOPNOTSUPP) return assumed;
    throw file_error(ErrorKind::output, "lock", path());
  }
  const std::optional<FileStatus> named = folder_->status(name_);
  return named && id_of(*named) == id_of(file_->status());
}

std::vector<std::string> Logbook::lines() const {
  const std::string text = file_->read(0, std::min<Index>(status().st_size, kMostBytes));
  std::vector<std::string> lines;
  for (std::string_view rest = text;;) {
    const std::size_t end = rest.find('\n');
    if (end == std::string_view::npos || end < kChecksumLength) return lines;
    const std::string_view line = rest.substr(kChecksumLength, end - kChecksumLength);
    if (!rest.starts_with(framed(line))) return lines;
    lines.emplace_back(line);
    rest.remove_prefix(end + 1);
  }
}

void Logbook::trim() const {
  Index length = 0;
  for (const std::string& line : lines()) length += std::ssize(framed(line));
  if (length < status().st_size && ::ftruncate(file_->descriptor(), length) != 0)
    throw file_error(ErrorKind::output, "write", path());
}

void Logbook::append(const std::string& line) const {
  const std::string text = framed(line);
  for (std::string_view rest = text; !rest.empty();) {
    const Index written = ::write(file_->descriptor(), rest.data(), rest.size());
    if (written < 0) throw file_error(ErrorKind::output, "write", path());
    rest.remove_prefix(written);
  }
}

void Logbook::sync() {
  file_->sync();
  if (!is_name_synced_) folder_->sync();
  is_name_synced_ = true;
}

void Logbook::remove() const {
  folder_->remove(name_);
  folder_->sync();
}

}  // namespace headrace
