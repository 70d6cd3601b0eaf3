#include "core/format/scratch.hpp"

#include <utility>

#include "core/array/box_copy.hpp"
#include "core/array/strided_copy.hpp"
#include "core/format/flat_array.hpp"

namespace headrace {
namespace {

class MemoryArray final : public Array {
 public:
  MemoryArray(std::shared_ptr<std::vector<std::byte>> bytes, Layout layout)
      : bytes_(std::move(bytes)), layout_(std::move(layout)) {}

  [[nodiscard]] const Layout& layout() const override { return layout_; }

  void read(const Box& box, std::byte* to, const Strides& strides,
            Workspace /*workspace*/) const override {
    copy(box, to, strides, first_of(box), strides_in(box));
  }

  void write(const Box& box, const std::byte* from, const Strides& strides,
             Workspace /*workspace*/) override {
    copy(box, first_of(box), strides_in(box), from, strides);
  }

  [[nodiscard]] std::shared_ptr<Array> relaid(const Layout& layout) const override {
    return std::make_shared<MemoryArray>(bytes_, layout);
  }

 private:
  void copy(const Box& box, std::byte* to, const Strides& to_strides, const std::byte* from,
            const Strides& from_strides) const {
    const Shape shape = shape_of(box);
    if (volume(shape) == 0) return;
    BoxCopy(shape, to_strides, from_strides, size_of(layout_.dtype))(
        to, from, converting_copy(layout_.dtype, std::endian::native, strided_copy));
  }

  [[nodiscard]] std::byte* first_of(const Box& box) const {
    Index first = layout_.offset;
    for (Axis axis = 0; axis < box.size(); ++axis) first += box[axis].start * layout_.strides[axis];
    return bytes_->data() + (first * size_of(layout_.dtype));
  }

  [[nodiscard]] Strides strides_in(const Box& box) const {
    Strides strides = layout_.strides;
    for (Axis axis = 0; axis < box.size(); ++axis) strides[axis] *= box[axis].step;
    return strides;
  }

  std::shared_ptr<std::vector<std::byte>> bytes_;
  Layout layout_;
};

}  // namespace

Scratch::Scratch(std::shared_ptr<const Folder> outer, const std::string& work_id)
    : outer_(std::move(outer)), name_(fmt::format(".headrace-{}.scratch", work_id)) {}

std::shared_ptr<File> Scratch::file(std::size_t number) {
  const std::scoped_lock lock(mutex_);
  if (!folder_) folder_ = outer_->create_folder(name_, S_IRWXU);
  const std::string name = std::to_string(number);
  are_names_synced_ = false;
  return files_[number] = folder_->create(name, S_IRUSR | S_IWUSR, folder_->path() / name);
}

bool Scratch::holds(std::size_t number, Index bytes) const {
  const std::optional<Folder> folder = outer_->enter(name_);
  const auto status = folder ? folder->status(std::to_string(number)) : std::nullopt;
  return status && status->st_size >= bytes;
}

Index Scratch::held_bytes() const {
  const std::optional<Folder> folder = outer_->enter(name_);
  if (!folder) return 0;
  Index bytes = 0;
  for (const std::string& name : folder->names()) {
    bytes += folder->status(name).value_or(FileStatus{}).st_blocks * S_BLKSIZE;
  }
  return bytes;
}

void Scratch::sync() {
  const std::scoped_lock lock(mutex_);
  for (const auto& [number, file] : files_) file->sync();
  if (are_names_synced_ || !folder_) return;
  folder_->sync();
  outer_->sync();
  are_names_synced_ = true;
}

void Scratch::release(std::size_t number) {
  if (!holds(number, 1)) return;
  file(number)->clear();
  const std::scoped_lock lock(mutex_);
  files_.erase(number);
}

void Scratch::discard() const { outer_->remove(name_); }

std::shared_ptr<Array> temporary_in(const std::shared_ptr<File>& file, const Layout& layout) {
  file->grow(layout.bytes());
  file->use_as_temporary();
  return flat_array(file, layout, 0, std::endian::native);
}

std::shared_ptr<Array> temporary_in_memory(const Layout& layout) {
  return std::make_shared<MemoryArray>(std::make_shared<std::vector<std::byte>>(layout.bytes()),
                                       layout);
}

}  // namespace headrace
