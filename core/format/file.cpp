#include "core/format/file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <optional>
#include <system_error>
#include <utility>

#include "core/format/read_ahead.hpp"
#include "core/format/version.hpp"
#include "core/format/write_behind.hpp"

namespace headrace {

Error file_error(ErrorKind kind, std::string_view action, const std::filesystem::path& path,
                 int code) {
  return {kind, "cannot {} {}: {}", action, path.string(), std::generic_category().message(code)};
}

File::File(Descriptor descriptor, std::filesystem::path path)
    : descriptor_(std::move(descriptor)), path_(std::move(path)), status_(current_status()) {
  const int number = descriptor_.get();
  if (lives_in_memory(number)) return;
  // Even a header's read would set off the kernel's own read-ahead.
  if ((::fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY) {
    ::posix_fadvise(number, 0, 0, POSIX_FADV_RANDOM);
  }
  const uid_t user = ::geteuid();
  read_ahead_ = std::make_unique<ReadAhead>(number, size(), user == 0 || user == status_.st_uid,
                                            CacheShare::of_inputs());
  write_behind_ = std::make_unique<WriteBehind>(number, CacheShare::of_outputs());
}

File::File(File&& other) noexcept = default;
File& File::operator=(File&& other) noexcept = default;
File::~File() = default;

FileStatus File::current_status() const {
  FileStatus status{};
  if (::fstat(descriptor(), &status) != 0) throw file_error(ErrorKind::input, "examine", path_);
  return status;
}

void File::check_unchanged() const {
  Version(current_status()).check_against(Version(status_), path_);
}

std::string File::read(Index offset, Index count) const {
  std::string bytes(count, '\0');
  Index done = 0;
  while (done < count) {
    const Index got = ::pread(descriptor(), bytes.data() + done, count - done, offset + done);
    if (got < 0) throw file_error(ErrorKind::input, "read", path_);
    if (got == 0) break;
    done += got;
  }
  bytes.resize(done);
  return bytes;
}

void File::write(Index offset, std::string_view bytes) const {
  if (bytes.empty()) return;
  const Extent pages = Extent{offset, offset + std::ssize(bytes)}.widened(page_bytes());
  while (!bytes.empty()) {
    const Index written = ::pwrite(descriptor(), bytes.data(), bytes.size(), offset);
    if (written < 0) throw file_error(ErrorKind::output, "write", path_);
    bytes.remove_prefix(written);
    offset += written;
  }
  if (!write_behind_) return;
  if (const std::error_code failure = write_behind_->wrote(pages, pages.bytes())) {
    throw file_error(ErrorKind::output, "write", path_, failure.value());
  }
}

void File::read_data(Index offset, Bytes to) const {
  std::optional<ReadAhead::Reader> reader;
  // An offset past the end comes from a damaged file, and may be near overflowing.
  if (read_ahead_ && offset >= 0 && offset < size()) {
    reader.emplace(*read_ahead_).need({offset, offset + std::ssize(to)});
  }
  for (Index done = 0; done < std::ssize(to);) {
    const Index got = ::pread(descriptor(), to.data() + done, to.size() - done, offset + done);
    if (got < 0) throw file_error(ErrorKind::input, "read", path_);
    if (got == 0) {
      if (current_status().st_size < size()) check_unchanged();
      throw Error(ErrorKind::input, "{} is truncated: it has {} bytes, and its data needs {}",
                  path_.string(), current_status().st_size, offset + std::ssize(to));
    }
    done += got;
  }
}

void File::write_data(Index offset, ConstBytes bytes) const {
  write(offset, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void File::grow(Index size) {
  if (current_status().st_size < size && ::ftruncate(descriptor(), size) != 0) {
    throw file_error(ErrorKind::output, "write", path_);
  }
  status_ = current_status();
  if (read_ahead_) read_ahead_->resize(status_.st_size);
  if (write_behind_) write_behind_->resize(status_.st_size);
}

void File::clear() const {
  if (::ftruncate(descriptor(), 0) != 0) throw file_error(ErrorKind::output, "write", path_);
}

void File::sync() const {
  if (::fsync(descriptor()) != 0) throw file_error(ErrorKind::output, "write", path_);
  if (write_behind_) write_behind_->synced();
}

void File::use_as_temporary() const {
  if (read_ahead_) read_ahead_->expect_reuse();
  if (write_behind_) write_behind_->expect_reuse();
}

}  // namespace headrace
