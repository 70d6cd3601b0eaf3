#include "core/format/draft.hpp"

#include <linux/limits.h>

#include <boost/crc.hpp>
#include <utility>

namespace headrace {

// A checksum stands for the name, which may already be as long as a name can be.
std::string hidden_name(const std::string& name, const std::string& work_id) {
  constexpr std::uint64_t kEcmaPolynomial = 0x42F0E1EBA9EA3693;
  boost::crc_basic<64> checksum(kEcmaPolynomial);
  checksum.process_bytes(name.data(), name.size());
  return fmt::format(".headrace-{}-{:016x}.partial", work_id, checksum.checksum());
}

Error already_exists(const std::string& path) {
  return {ErrorKind::output,
          "{} exists already; to replace it, pass --overwrite or set the option overwrite", path};
}

mode_t mode_for(const Folder& folder, const std::string& name) {
  const std::optional<FileStatus> existing = folder.status(name);
  return existing ? (existing->st_mode & DEFFILEMODE) | S_IRUSR | S_IWUSR : DEFFILEMODE;
}

Draft::Draft(const Files& files, std::string path, bool overwrite)
    : path_(std::move(path)), target_(files.locate_output(path_)), overwrite_(overwrite) {
  check_name();
}

std::shared_ptr<File> Draft::create(const std::string& work_id) {
  hidden_name_ = hidden_name(target_.name, work_id);
  return folder().create(hidden_name_, mode_for(folder(), target_.name), path_);
}

void Draft::check_name() const {
  if (target_.name.size() > NAME_MAX) {
    throw file_error(ErrorKind::output, "write", path_, ENAMETOOLONG);
  }
  const std::optional<FileStatus> existing = folder().status(target_.name);
  if (!existing) return;
  if (!S_ISREG(existing->st_mode)) {
    throw Error(ErrorKind::output, "cannot write {}: it is {}", path_, file_type(*existing));
  }
  if (!overwrite_) throw already_exists(path_);
}

void Draft::publish() const {
  if (!folder().rename(hidden_name_, target_.name, overwrite_)) throw already_exists(path_);
  folder().sync();
}

void discard_draft(const Files& files, const std::string& path, const std::string& work_id) {
  const Location target = files.locate_output(path);
  target.folder.remove(hidden_name(target.name, work_id));
}

}  // namespace headrace
