#include "core/format/hdf5/trail.hpp"

#include <algorithm>

namespace headrace::hdf5 {
namespace {

namespace fs = std::filesystem;

constexpr int kMostLinksFollowed = 40;

}  // namespace

std::shared_ptr<File> Trail::open(const fs::path& path) {
  std::shared_ptr<File> file = files_->open(path);
  const Lock lock;
  const FileStatus& first = opened_.try_emplace(path, file->status()).first->second;
  Version(file->status()).check_against(Version(first), path);
  return file;
}

fs::path Trail::locate(const Object& naming, const std::string& file) const {
  const fs::path own = naming.container->path();
  fs::path stated = own.parent_path() / file;
  try {
    if (files_->status(stated)) return stated;
    // As in libhdf5, files that have moved together still find one another, and so do those of a
    // master that is reached through a symbolic link.
    const fs::path nearby = file.starts_with('/') ? fs::path(file).filename() : fs::path(file);
    for (const fs::path& folder : {own.parent_path(), files_->locate(own).folder.path()}) {
      if (files_->status(folder / nearby)) return folder / nearby;
    }
  } catch (const Error& error) {
    throw Error(error.kind, "{} names another file: {}", naming.where(), error.what());
  }
  throw Absent(ErrorKind::input, "{} names the file {}, which does not exist", naming.where(),
               stated.string());
}

Object Trail::find(const Object& group, const std::string& name) {
  if (name.find('\0') != std::string::npos) {
    throw Error(ErrorKind::invalid, "{}: a name cannot hold a NUL character", group.where());
  }
  int links_left = kMostLinksFollowed;
  Object found = walk(group, name, links_left);
  if (found.is_dataset()) datasets_[found.container->path()].insert(found.name);
  return found;
}

Object Trail::walk(Object from, const std::string& name, int& links_left) {
  if (name.starts_with('/')) from = from.root();
  for (const std::string& step : steps_of(name)) from = follow(from, step, links_left);
  return from;
}

Object Trail::follow(const Object& group, const std::string& link, int& links_left) {
  if (!group.is_group() || !group.has_link(link)) {
    throw Absent(ErrorKind::input, "{} has nothing named '{}'", group.where(), link);
  }
  H5L_info_t info{};
  group.check(H5Lget_info(*group, link.c_str(), &info, H5P_DEFAULT));
  if (info.type == H5L_TYPE_HARD) return group.child(link);

  const Object naming{group.container, Handle(), group.name + "/" + link};
  if (links_left-- == 0) {
    throw Error(ErrorKind::input, "{} is in a loop of links, or past the limit of {} in a row",
                naming.where(), kMostLinksFollowed);
  }
  std::string value(info.u.val_size, '\0');
  naming.check(H5Lget_val(*group, link.c_str(), value.data(), value.size(), H5P_DEFAULT));
  if (info.type == H5L_TYPE_SOFT) return walk(group, value.substr(0, value.find('\0')), links_left);
  if (info.type != H5L_TYPE_EXTERNAL) {
    throw Error(ErrorKind::input, "{} is a link of an unknown kind", naming.where());
  }
  const char* file = nullptr;
  const char* target = nullptr;
  naming.check(H5Lunpack_elink_val(value.data(), value.size(), nullptr, &file, &target));
  return walk(Container::read(open(locate(naming, file))), target, links_left);
}

std::vector<FileId> Trail::file_ids() const {
  const Lock lock;
  std::vector<FileId> ids;
  ids.reserve(opened_.size());
  for (const auto& [path, status] : opened_) ids.push_back(id_of(status));
  return ids;
}

Fingerprint Trail::fingerprint() const {
  const Lock lock;
  Version all;
  for (const auto& [path, status] : opened_) all.include(path, Version(status));
  return all.fingerprint();
}

std::vector<fs::path> Trail::places() const {
  const Lock lock;
  std::vector<fs::path> places;
  for (const auto& [path, names] : datasets_) {
    const Location real = files_->locate(path);
    for (const std::string& name : names) {
      places.push_back(place_of(real.folder.path() / real.name, name));
    }
  }
  return places;
}

void Trail::check_unchanged() const {
  // A copy, so that no other job waits for the library meanwhile.
  const auto opened = [this] {
    const Lock lock;
    return opened_;
  }();
  for (const auto& [path, status] : opened)
    headrace::check_unchanged(*files_, path, Version(status));
}

}  // namespace headrace::hdf5
