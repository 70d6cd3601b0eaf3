#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/base/units.hpp"

/// What Linux says of this host. Whatever it does not say is absent, as is a limit that is not set.
namespace headrace {

struct PcieLink {
  double gigatransfers = 0;  // a second, on each lane
  int lanes = 0;
};

struct PciDevice {
  std::optional<PcieLink> link;  // an idle device may have slowed it down
  std::optional<PcieLink> best_link;
  std::optional<int> numa_node;
  std::optional<int> near_cores;  // those of that node which this process may use
};

struct Host {
  Index memory_bytes = 0;
  int numa_nodes = 1;
  std::optional<Index> locked_bytes;
  std::optional<Index> open_files;
  std::optional<std::string> huge_pages;  // the modes of transparent ones
  std::optional<std::string> tmpfs_huge_pages;
};

struct FileSystem {
  std::filesystem::path mount;
  std::optional<std::string> type;
  Index free_bytes = 0;
};

/// `address` is as "0000:3b:00.0".
PciDevice describe_pci_device(const std::string& address,
                              const std::filesystem::path& devices = "/sys/bus/pci/devices");
Host describe_host();
/// Throws Error unless it is a folder.
FileSystem describe_file_system(const std::filesystem::path& folder);

/// The host's, or less within a cgroup.
Index usable_memory();

}  // namespace headrace
