#include "core/format/hdf5/container.hpp"

#include <algorithm>
#include <boost/algorithm/string/split.hpp>

#include "core/format/hdf5/hdf5.hpp"

namespace headrace::hdf5 {
namespace {

constexpr std::size_t kMostLinksInGroup = 10'000'000;

#if H5_VERSION_GE(1, 12, 0)
haddr_t address_of(hid_t location, H5O_token_t token) {
  haddr_t address = HADDR_UNDEF;
  H5VLnative_token_to_addr(location, token, &address);
  return address;
}
#endif

herr_t collect_link([[maybe_unused]] hid_t group, const char* name, const H5L_info_t* info,
                    void* collected) {
  auto& links = *static_cast<std::vector<Link>*>(collected);
  if (links.size() == kMostLinksInGroup) return H5_ITER_STOP;
  Link& link = links.emplace_back(Link{name, info->type == H5L_TYPE_HARD});
#if H5_VERSION_GE(1, 12, 0)
  if (link.is_hard) link.address = address_of(group, info->u.token);
#else
  if (link.is_hard) link.address = info->u.address;
#endif
  return H5_ITER_CONT;
}

std::size_t length_bytes(hid_t file) {
  std::size_t bytes = 0;
  H5Pget_sizes(*Handle(H5Fget_create_plist(file)), nullptr, &bytes);
  return bytes;
}

}  // namespace

Object Container::read(const std::shared_ptr<File>& file) {
  if (!has_signature(*file)) {
    check_not_predecessor(*file, ErrorKind::input);
    throw Error(ErrorKind::input, "{} is not HDF5 or NetCDF-4: it lacks their signature",
                file->path().string());
  }
  const auto container =
      std::make_shared<Container>(file->path(), Medium{file, file->size()}, ErrorKind::input);
  container->handle_ = Handle(attach(container->medium_, [](const char* name, hid_t access) {
    return H5Fopen(name, H5F_ACC_RDONLY, access);
  }));
  container->check(container->id() >= 0, "");
  container->medium_->checks_heaps = length_bytes(container->id()) == 8;
  return Object{container}.root();
}

Object Container::write(std::string path, Medium medium) {
  const Handle creation = creation_list(H5P_FILE_CREATE);
  const bool is_new = medium.size == 0;
  const auto container =
      std::make_shared<Container>(std::move(path), std::move(medium), ErrorKind::output);
  container->handle_ = Handle(attach(container->medium_, [&](const char* name, hid_t access) {
    return is_new ? H5Fcreate(name, H5F_ACC_TRUNC, *creation, access)
                  : H5Fopen(name, H5F_ACC_RDWR, access);
  }));
  container->check(container->id() >= 0, "");
  return Object{container}.root();
}

std::string Container::where(const std::string& name) const {
  return name.empty() ? path_ : path_ + "::" + name;
}

void Container::check(bool succeeded, const std::string& name) const {
  if (medium_->failure) std::rethrow_exception(medium_->failure);
  if (succeeded) return;
  const std::string cause = last_failure();
  if (cause.find("version") != std::string::npos) {
    throw TooNew(kind_,
                 "{} is damaged, or else too new for libhdf5 {}.{}, which says: {}. If h5py wrote "
                 "it with libver='latest', use libver='v110'",
                 where(name), H5_VERS_MAJOR, H5_VERS_MINOR, cause);
  }
  if (kind_ == ErrorKind::output) {
    throw Error(kind_, "cannot write {}: libhdf5 says: {}", where(name), cause);
  }
  throw Error(kind_, "{} is damaged or unfinished; libhdf5 says: {}", where(name), cause);
}

void Container::close() {
  if (handle_) check(H5Fflush(*handle_, H5F_SCOPE_LOCAL) >= 0, "");
  handle_ = Handle();
  check(true, "");
}

Handle Object::own(hid_t id) const {
  Handle owned(id);
  check(id);
  return owned;
}

Object Object::adopt(const std::string& link, hid_t id) const {
  Object object{container, Handle(id), name + "/" + link};
  object.check(id);
  return object;
}

Object Object::child(const std::string& link) const {
  return adopt(link, H5Oopen(*handle, link.c_str(), H5P_DEFAULT));
}

Object Object::root() const {
  return {container, own(H5Gopen2(container->id(), "/", H5P_DEFAULT))};
}

Object Object::parent() const {
  const std::string above = name.substr(0, name.rfind('/'));
  return {container, own(H5Gopen2(container->id(), (above + "/").c_str(), H5P_DEFAULT)), above};
}

bool Object::has_link(const std::string& link) const {
  return check(H5Lexists(*handle, link.c_str(), H5P_DEFAULT)) > 0;
}

bool Object::has_attribute(const char* attribute) const {
  return check(H5Aexists(*handle, attribute)) > 0;
}

std::vector<Link> links_in(const Object& group) {
  std::vector<Link> links;
  if (group.check(H5Literate(*group, H5_INDEX_NAME, H5_ITER_NATIVE, nullptr, collect_link,
                             &links)) == H5_ITER_STOP) {
    throw Error(ErrorKind::input, "{} is past the limit of {} links in a group", group.where(),
                kMostLinksInGroup);
  }
  std::ranges::sort(links, {}, &Link::name);
  return links;
}

std::vector<std::string> steps_of(const std::string& name) {
  std::vector<std::string> steps;
  boost::algorithm::split(steps, name, [](char letter) { return letter == '/'; });
  std::erase_if(steps, [](const std::string& step) { return step.empty() || step == "."; });
  return steps;
}

Header header_of(const Object& group, const std::string& link) {
  H5O_info_t info{};
#if H5_VERSION_GE(1, 12, 0)
  group.check(H5Oget_info_by_name3(*group, link.c_str(), &info, H5O_INFO_BASIC, H5P_DEFAULT));
  return {info.type, address_of(*group, info.token), info.rc};
#else
  group.check(H5Oget_info_by_name2(*group, link.c_str(), &info, H5O_INFO_BASIC, H5P_DEFAULT));
  return {info.type, info.addr, info.rc};
#endif
}

Handle creation_list(hid_t kind) {
  constexpr unsigned kInOrder = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;
  Handle creation(H5Pcreate(kind));
  if (kind != H5P_DATASET_CREATE) H5Pset_link_creation_order(*creation, kInOrder);
  H5Pset_attr_creation_order(*creation, kInOrder);
  H5Pset_obj_track_times(*creation, false);
  return creation;
}

Handle utf8_link() {
  Handle creation(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_char_encoding(*creation, H5T_CSET_UTF8);
  return creation;
}

bool has_signature(const File& file) {
  constexpr Index kSmallestUserBlock = 512;
  for (Index at = 0; at < file.size(); at = std::max(2 * at, kSmallestUserBlock)) {
    if (file.read(at, std::ssize(kSignature)) == kSignature) return true;
  }
  return false;
}

void check_not_predecessor(const File& file, ErrorKind kind) {
  const std::string magic = file.read(0, 4);
  if (std::ranges::count(kClassicMagics, magic) > 0) {
    throw Error(kind,
                "{} is classic NetCDF-3, and Headrace has only NetCDF-4; `nccopy -4` converts it",
                file.path().string());
  }
  if (magic == kHdf4Magic) {
    throw Error(kind, "{} is HDF4, and Headrace has only HDF5; `h4toh5` converts it",
                file.path().string());
  }
}

}  // namespace headrace::hdf5
