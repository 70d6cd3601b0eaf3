#include "core/format/version.hpp"

#include "core/format/files.hpp"

namespace headrace {
namespace {

/// The finaliser of SplitMix64: every bit of the fact reaches every bit of the result.
Fingerprint mixed(Fingerprint so_far, std::uint64_t fact) {
  Fingerprint bits = (so_far ^ fact) + 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

Fingerprint moment(const timespec& time) { return mixed(mixed(0, time.tv_sec), time.tv_nsec); }

}  // namespace

Fingerprint fingerprint_of(std::initializer_list<std::uint64_t> facts) {
  Fingerprint result = 0;
  for (const std::uint64_t fact : facts) result = mixed(result, fact);
  return result;
}

Fingerprint fingerprint_of(std::string_view text) {
  Fingerprint result = 0;
  for (const unsigned char letter : text) result = mixed(result, letter);
  return result;
}

Version::Version(const std::optional<FileStatus>& status) {
  if (!status) return;
  inode_ = status->st_ino;
  identity_ = fingerprint_of({inode_});
  // A folder's times also change when a store gets another array.
  if (S_ISDIR(status->st_mode)) return;
  size_ = status->st_size;
  identity_ = fingerprint_of({inode_, static_cast<std::uint64_t>(size_), moment(status->st_mtim)});
  touched_ = moment(status->st_ctim);
  attributes_ = fingerprint_of({status->st_mode, status->st_uid, status->st_gid, status->st_nlink});
}

bool Version::has_data_of(const Version& earlier) const {
  return identity_ == earlier.identity_ &&
         (touched_ == earlier.touched_ || attributes_ != earlier.attributes_);
}

void Version::check_against(const Version& earlier, const std::filesystem::path& shown) const {
  if (has_data_of(earlier)) return;
  std::string cause;
  if (identity_ == 0) {
    cause = ": it was removed or renamed";
  } else if (inode_ != earlier.inode_ && earlier.identity_ != 0) {
    cause = ": another file has replaced it";
  } else if (size_ != earlier.size_) {
    cause = fmt::format(": it had {} bytes, and now has {}", earlier.size_, size_);
  }
  throw Error(ErrorKind::input, "{} changed while the job ran{}", shown.string(), cause);
}

void Version::include(std::string_view name, const Version& file) {
  const Fingerprint place = fingerprint_of(name);
  size_ += file.size_;
  identity_ += mixed(place, file.identity_);
  touched_ += mixed(place, file.touched_);
  attributes_ += mixed(place, file.attributes_);
}

void check_unchanged(const Files& files, const std::filesystem::path& path,
                     const Version& earlier) {
  Version(files.status(path)).check_against(earlier, path);
}

}  // namespace headrace
