#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/format/hdf5/driver.hpp"

namespace headrace::hdf5 {

struct Object;

/// Something in a file has a format version that this libhdf5 does not know.
struct TooNew : Error {
  using Error::Error;
};

/// A file that libhdf5 has open. Like all else here that calls the library, it needs the Lock.
class Container {
 public:
  /// Each gives the root group, which keeps the file open.
  static Object read(const std::shared_ptr<File>& file);
  /// A medium with no size gets a new file.
  static Object write(std::string path, Medium medium);

  Container(std::string path, Medium medium, ErrorKind kind)
      : path_(std::move(path)), medium_(std::make_shared<Medium>(std::move(medium))), kind_(kind) {}

  [[nodiscard]] hid_t id() const { return *handle_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::shared_ptr<File>& file() const { return medium_->file; }
  [[nodiscard]] Medium& medium() { return *medium_; }
  [[nodiscard]] Extent& probe() { return medium_->probe; }

  /// "PATH::NAME".
  [[nodiscard]] std::string where(const std::string& name) const;
  /// Throws if the last call, which was about `name`, has failed.
  void check(bool succeeded, const std::string& name) const;
  /// Writes what is pending. Its objects must have been closed.
  void close();

 private:
  std::string path_;
  std::shared_ptr<Medium> medium_;
  ErrorKind kind_;
  Handle handle_;
};

/// An open group or dataset.
struct Object {
  std::shared_ptr<Container> container;
  Handle handle;
  std::string name;  // from the root, through hard links alone; the root's is empty

  hid_t operator*() const { return *handle; }
  [[nodiscard]] std::string where() const { return container->where(name); }
  [[nodiscard]] bool is_group() const { return H5Iget_type(*handle) == H5I_GROUP; }
  [[nodiscard]] bool is_dataset() const { return H5Iget_type(*handle) == H5I_DATASET; }

  /// These pass on what a call has returned, unless it failed.
  // NOLINTNEXTLINE(modernize-use-nodiscard): most results are only a status.
  auto check(auto result) const {
    container->check(result >= 0, name);
    return result;
  }
  [[nodiscard]] Handle own(hid_t id) const;

  /// Takes what a call has opened or made under a link of this group.
  [[nodiscard]] Object adopt(const std::string& link, hid_t id) const;
  [[nodiscard]] Object child(const std::string& link) const;
  [[nodiscard]] Object root() const;
  [[nodiscard]] Object parent() const;
  [[nodiscard]] std::string last_name() const { return name.substr(name.rfind('/') + 1); }
  [[nodiscard]] bool has_link(const std::string& link) const;
  [[nodiscard]] bool has_attribute(const char* attribute) const;
};

struct Link {
  std::string name;
  bool is_hard = false;
  haddr_t address = HADDR_UNDEF;  // of a hard link's object
};

/// In the order of their names.
std::vector<Link> links_in(const Object& group);
/// The links along a path such as "/entry/data".
std::vector<std::string> steps_of(const std::string& name);

/// What can be learnt of an object without understanding its dtype or layout.
struct Header {
  H5O_type_t type{};
  haddr_t address = HADDR_UNDEF;
  unsigned hard_links = 0;
};
Header header_of(const Object& group, const std::string& link = ".");

/// The same for every name of an object.
using Identity = std::pair<FileId, haddr_t>;
inline Identity identity_of(const Object& object) {
  return {id_of(object.container->file()->status()), header_of(object).address};
}

/// For a new file, group or dataset. NetCDF adds only to one that keeps the order of creation, and
/// without times the same job gives the same bytes.
Handle creation_list(hid_t kind);
Handle utf8_link();

bool has_signature(const File& file);
/// Throws if the file is of a format that goes by the same extensions.
void check_not_predecessor(const File& file, ErrorKind kind);

}  // namespace headrace::hdf5
