#include "core/format/zarr/chunk_watch.hpp"

#include <cctype>
#include <utility>

namespace headrace::zarr {
namespace {

/// Looking at this many files takes about as long as reading one.
constexpr Index kLooksInARead = 32;

bool may_begin_a_key(const std::string& name) {
  return name.front() == 'c' || std::isdigit(static_cast<unsigned char>(name.front())) != 0;
}

/// Nothing for a link that leads nowhere, or out of the roots: a job that reads it fails then.
std::optional<FileStatus> followed(const Files& files, const std::filesystem::path& link) {
  try {
    return files.status(link);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::denied) throw;
    return std::nullopt;
  }
}

}  // namespace

ChunkWatch::ChunkWatch(const Files& files, const Folder& array, const Scheme& scheme,
                       std::string shown)
    : files_(&files), array_(&array), scheme_(&scheme), shown_(std::move(shown)) {}

void ChunkWatch::note(const std::string& key, const File* file) {
  if (watches_all_) return;
  const std::scoped_lock lock(mutex_);
  if (watches_all_) return;
  noted_.try_emplace(key, file != nullptr ? Version(file->status()) : Version());
  if (std::ssize(noted_) * kLooksInARead >= scheme_->file_count()) watch_all();
}

Fingerprint ChunkWatch::fingerprint() {
  const std::scoped_lock lock(mutex_);
  return watch_all().version.fingerprint();
}

bool ChunkWatch::finds_all_files() {
  const std::scoped_lock lock(mutex_);
  return watch_all().files == scheme_->file_count();
}

void ChunkWatch::check_unchanged() {
  const std::scoped_lock lock(mutex_);
  check_noted();
  if (!watches_all_ || survey().version.has_data_of(all_.version)) return;
  throw Error(ErrorKind::input, "{} changed while the job ran: chunks were written or removed",
              shown_);
}

ChunkWatch::Survey ChunkWatch::survey() const {
  Survey all;
  const Index rank = std::ssize(scheme_->chunking.shape);
  survey(*array_, "", scheme_->separator == '/' ? rank : 0, all);
  return all;
}

// `levels` ends a loop of links.
void ChunkWatch::survey(const Folder& folder, const std::string& prefix, Index levels,
                        Survey& all) const {
  for (const std::string& name : folder.names()) {
    if (!may_begin_a_key(name)) continue;
    std::optional<FileStatus> status = folder.status(name);
    if (status && S_ISLNK(status->st_mode)) status = followed(*files_, folder.path() / name);
    if (!status) continue;
    if (!S_ISDIR(status->st_mode)) {
      all.version.include(prefix + name, Version(status));
      ++all.files;
    } else if (const auto below = levels > 0 ? files_->find_folder(folder, name) : std::nullopt) {
      survey(*below, prefix + name + '/', levels - 1, all);
    }
  }
}

const ChunkWatch::Survey& ChunkWatch::watch_all() {
  if (watches_all_) return all_;
  all_ = survey();
  check_noted();  // so that the survey also describes what was read before it
  noted_.clear();
  watches_all_ = true;
  return all_;
}

void ChunkWatch::check_noted() const {
  for (const auto& [key, version] : noted_) {
    Version(files_->status(array_->path() / key)).check_against(version, shown_ + '/' + key);
  }
}

}  // namespace headrace::zarr
