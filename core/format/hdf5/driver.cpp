// A virtual file driver, which is how libhdf5 lets a program supply its reads and writes.
#include "core/format/hdf5/driver.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/format/hdf5/global_heap.hpp"

namespace headrace::hdf5 {
namespace {

/// Set only while `attach` runs, so that a file which another one names finds nothing to open.
std::shared_ptr<Medium> attaching;

struct OpenFile : H5FD_t {
  std::shared_ptr<Medium> medium;
  haddr_t allocated = 0;
};

Medium& medium_of(const H5FD_t* file) { return *static_cast<const OpenFile*>(file)->medium; }

/// No exception may cross the library.
herr_t guarded(Medium& medium, const auto& action) noexcept {
  try {
    action();
    return 0;
  } catch (...) {
    if (!medium.failure) medium.failure = std::current_exception();
    return -1;
  }
}

void read_patched(const Medium& medium, Index offset, Index bytes, char* to) {
  std::memset(to, 0, bytes);
  if (medium.file && offset < medium.size) {
    std::ranges::copy(medium.file->read(offset, std::min(bytes, medium.size - offset)), to);
  }
  for (const auto& [start, patch] : medium.patches) {
    const Index first = std::max(start, offset);
    const Index end = std::min(start + std::ssize(patch), offset + bytes);
    if (first < end) patch.copy(to + (first - offset), end - first, first - start);
  }
}

bool begins_damaged_heap(const Medium& medium, Extent extent, const void* data) {
  constexpr std::string_view kMagic = "GCOL\x01";
  return medium.checks_heaps &&
         std::string_view(static_cast<const char*>(data), extent.bytes).starts_with(kMagic) &&
         !is_sound_heap([&](Index bytes) { return medium.file->read(extent.offset, bytes); });
}

herr_t read(H5FD_t* file, H5FD_mem_t, hid_t, haddr_t address, std::size_t bytes, void* to) {
  Medium& medium = medium_of(file);
  const Extent extent{static_cast<Index>(address), static_cast<Index>(bytes)};
  if (extent.offset < 0 || extent.bytes < 0) return -1;
  if (to == &medium.probe) {
    medium.probe = extent;
    return 0;
  }
  return guarded(medium, [&] {
    read_patched(medium, extent.offset, extent.bytes, static_cast<char*>(to));
    if (begins_damaged_heap(medium, extent, to)) {
      throw Error(ErrorKind::input, "{} is damaged: the sizes in its heap at byte {} are wrong",
                  medium.file->path().string(), extent.offset);
    }
  });
}

// The library cannot close a file whose writes fail, so it is never told; `Container::check` is.
herr_t write(H5FD_t* file, H5FD_mem_t, hid_t, haddr_t address, std::size_t bytes,
             const void* from) {
  Medium& medium = medium_of(file);
  const Extent extent{static_cast<Index>(address), static_cast<Index>(bytes)};
  medium.size = std::max(medium.size, extent.offset + extent.bytes);
  if (from == &medium.probe) {
    medium.probe = extent;
    return 0;
  }
  guarded(medium, [&] {
    const std::string_view data(static_cast<const char*>(from), bytes);
    if (medium.is_rehearsal) {
      medium.patches.emplace_back(extent.offset, data);
    } else {
      medium.file->write(extent.offset, data);
    }
  });
  return 0;
}

herr_t extend(H5FD_t* file, hid_t, hbool_t) {
  Medium& medium = medium_of(file);
  medium.size = std::max(medium.size, static_cast<Index>(static_cast<OpenFile*>(file)->allocated));
  if (!medium.is_rehearsal) guarded(medium, [&] { medium.file->grow(medium.size); });
  return 0;
}

hid_t register_driver() {
  H5FD_class_t driver{};
#if H5_VERSION_GE(1, 14, 0)
  driver.version = H5FD_CLASS_VERSION;
  driver.value = H5_VFD_RESERVED;  // the first number that is left for private use
#endif
  driver.name = "headrace";
  driver.maxaddr = std::numeric_limits<Index>::max() / 2;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.open = [](const char*, unsigned, hid_t, haddr_t) -> H5FD_t* {
    return attaching != nullptr ? new (std::nothrow) OpenFile{{}, attaching} : nullptr;
  };
  driver.close = [](H5FD_t* file) -> herr_t {
    delete static_cast<OpenFile*>(file);
    return 0;
  };
  driver.query = [](const H5FD_t*, unsigned long* features) -> herr_t {
    *features = H5FD_FEAT_AGGREGATE_METADATA;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t) {
    return static_cast<const OpenFile*>(file)->allocated;
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t, haddr_t address) -> herr_t {
    static_cast<OpenFile*>(file)->allocated = address;
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t) -> haddr_t { return medium_of(file).size; };
  driver.read = read;
  driver.write = write;
  driver.truncate = extend;
  return H5FDregister(&driver);
}

/// The cache of metadata lies outside the host budget, and by default grows with a chunk index.
void bound_caches(hid_t access) {
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(access, &cache);
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = 512 * kKiB;
  H5Pset_mdc_config(access, &cache);
  H5Pset_cache(access, 0, 0, 0, 0);
}

hid_t access_list() {
  constexpr Index kPageBytes = 4 * kKiB;
  const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  if (H5Pset_driver(access, register_driver(), nullptr) < 0) return -1;
  bound_caches(access);
  H5Pset_alignment(access, kMiB, kPageBytes);
  // The oldest format in which an attribute may pass 64 KiB.
  H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST);
  return access;
}

}  // namespace

hid_t attach(std::shared_ptr<Medium> medium, const std::function<hid_t(const char*, hid_t)>& open) {
  static const hid_t kAccess = access_list();
  attaching = std::move(medium);
  const hid_t id = open("/file", kAccess);
  attaching = nullptr;
  return id;
}

}  // namespace headrace::hdf5
