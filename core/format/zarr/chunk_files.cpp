#include "core/format/zarr/chunk_files.hpp"

namespace headrace::zarr {
namespace {

std::string last_name(const std::string& key) { return key.substr(key.rfind('/') + 1); }

}  // namespace

const Folder* ChunkFiles::folder_of(const std::string& key, const auto& enter) {
  const std::string path = key.substr(0, key.rfind('/') + 1);
  if (path.empty()) return array_;
  if (path != last_path_) {
    last_path_.clear();
    const Folder* here = array_;
    for (std::size_t at = 0; here != nullptr && at < path.size(); at = path.find('/', at) + 1) {
      last_folder_ = enter(*here, path.substr(at, path.find('/', at) - at));
      here = last_folder_ ? &*last_folder_ : nullptr;
    }
    last_path_ = path;
  }
  return last_folder_ ? &*last_folder_ : nullptr;
}

std::shared_ptr<File> ChunkFiles::find(const std::string& key) {
  const Folder* folder = folder_of(key, [&](const Folder& outer, const std::string& name) {
    return files_->find_folder(outer, name);
  });
  return folder != nullptr ? files_->find(*folder, last_name(key)) : nullptr;
}

std::shared_ptr<File> ChunkFiles::create(const std::string& key,
                                         const std::filesystem::path& shown) {
  const Folder* folder = folder_of(key, [](const Folder& outer, const std::string& name) {
    return outer.create_folder(name, ACCESSPERMS);
  });
  return folder->create(last_name(key), DEFFILEMODE, shown / key);
}

}  // namespace headrace::zarr
