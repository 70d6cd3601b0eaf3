#include "core/probe/host.hpp"

#include <mntent.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>

#include "core/base/cgroup.hpp"
#include "core/format/file.hpp"
#include "core/format/page_cache.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

template <class Value>
std::optional<Value> first_value_in(const fs::path& file) {
  Value value{};
  return std::ifstream(file) >> value ? std::optional(value) : std::nullopt;
}

/// The word in brackets, of "always [madvise] never".
std::optional<std::string> choice_in(const fs::path& file) {
  std::ifstream words(file);
  for (std::string word; words >> word;) {
    if (word.starts_with('[')) return word.substr(1, word.size() - 2);
  }
  return std::nullopt;
}

std::optional<PcieLink> link_of(const fs::path& device, const std::string& which) {
  const auto speed = first_value_in<double>(device / (which + "_link_speed"));
  const auto width = first_value_in<int>(device / (which + "_link_width"));
  constexpr int kMostLanes = 32;  // some hypervisors fill the field with ones
  if (!speed || !width || *width < 1 || *width > kMostLanes) return std::nullopt;
  return PcieLink{*speed, *width};
}

/// Of a list such as "0-15,32-47".
std::optional<int> usable_cores_in(const fs::path& file) {
  std::ifstream list(file);
  cpu_set_t usable;
  if (!list || ::sched_getaffinity(0, sizeof usable, &usable) != 0) return std::nullopt;
  int count = 0;
  for (int first = 0; list >> first; list.ignore()) {
    int last = first;
    if (list.peek() == '-') list.ignore() >> last;
    for (int core = first; core <= last; ++core) count += CPU_ISSET(core, &usable) ? 1 : 0;
  }
  return count;
}

std::optional<Index> limit_on(int resource) {
  rlimit limit{};
  if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return std::nullopt;
  return limit.rlim_cur;
}

Index installed_memory() { return ::sysconf(_SC_PHYS_PAGES) * page_bytes(); }

dev_t file_system_of(const fs::path& path) {
  FileStatus status{};
  return ::stat(path.c_str(), &status) == 0 ? status.st_dev : 0;
}

/// That of the innermost mount which holds the path; of several in one place, the latest.
std::optional<std::string> type_at(const fs::path& path) {
  const std::unique_ptr<FILE, decltype(&::endmntent)> table(::setmntent("/proc/self/mounts", "re"),
                                                            ::endmntent);
  std::optional<std::string> type;
  std::size_t longest = 0;
  mntent entry{};
  std::array<char, 16 * kKiB> text{};
  while (table && ::getmntent_r(table.get(), &entry, text.data(), text.size()) != nullptr) {
    const fs::path mount = entry.mnt_dir;
    if (mount.native().size() < longest || std::ranges::mismatch(mount, path).in1 != mount.end())
      continue;
    longest = mount.native().size();
    type = entry.mnt_type;
  }
  return type;
}

}  // namespace

PciDevice describe_pci_device(const std::string& address, const fs::path& devices) {
  const fs::path folder = devices / address;
  PciDevice device{.link = link_of(folder, "current"), .best_link = link_of(folder, "max")};
  if (const auto node = first_value_in<int>(folder / "numa_node"); node >= 0) {
    device.numa_node = node;
    device.near_cores = usable_cores_in(folder / "local_cpulist");
  }
  return device;
}

Host describe_host() {
  const fs::path huge_pages = "/sys/kernel/mm/transparent_hugepage";
  int nodes = 0;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator("/sys/devices/system/node", error)) {
    nodes += entry.path().filename().string().starts_with("node") ? 1 : 0;
  }
  return {.memory_bytes = installed_memory(),
          .numa_nodes = std::max(nodes, 1),
          .locked_bytes = limit_on(RLIMIT_MEMLOCK),
          .open_files = limit_on(RLIMIT_NOFILE),
          .huge_pages = choice_in(huge_pages / "enabled"),
          .tmpfs_huge_pages = choice_in(huge_pages / "shmem_enabled")};
}

FileSystem describe_file_system(const fs::path& folder) {
  std::error_code error;
  const fs::path real = fs::canonical(folder / ".", error);  // the dot fails on all but a folder
  const fs::space_info space = error ? fs::space_info{} : fs::space(real, error);
  if (error) throw file_error(ErrorKind::invalid, "measure", folder, error.value());
  fs::path mount = real;
  while (mount.has_relative_path() && file_system_of(mount.parent_path()) == file_system_of(real))
    mount = mount.parent_path();
  return {mount, type_at(real), static_cast<Index>(space.available)};
}

Index usable_memory() {
  return std::min(installed_memory(), cgroup_limits().memory_bytes.value_or(installed_memory()));
}

}  // namespace headrace
