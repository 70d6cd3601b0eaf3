#include "core/format/scratch.hpp"

#include <exception>
#include <utility>

#include "core/format/flat_array.hpp"

namespace headrace {

Scratch::Scratch(const Files& files, std::filesystem::path folder, const std::string& work_id)
    : files_(&files),
      folder_(std::move(folder)),
      name_(fmt::format(".headrace-{}.scratch", work_id)) {}

std::shared_ptr<File> Scratch::join(std::size_t number) const {
  const Folder folder = files_->scratch_folder(folder_).create_folder(name_, S_IRWXU);
  const std::string name = std::to_string(number);
  return folder.create(name, S_IRUSR | S_IWUSR, folder.path() / name);
}

void Scratch::release(std::size_t number) const { join(number)->clear(); }

std::shared_ptr<Array> Scratch::temporary(std::size_t number, const Layout& layout) const {
  const std::shared_ptr<File> file = join(number);
  file->grow(layout.bytes());
  file->use_as_temporary();
  return flat_array(file, layout, 0, std::endian::native);
}

void Scratch::discard() const noexcept {
  try {
    files_->scratch_folder(folder_).remove(name_);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job's own error matters.
  }
}

}  // namespace headrace
