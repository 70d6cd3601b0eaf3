#include "core/base/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

namespace headrace {
namespace {

namespace fs = std::filesystem;

/// Version 1 spells "no limit" as a number near 2^63.
constexpr Index kNoLimit = Index{1} << 62;

bool lists(const std::string& commas, const std::string& word) {
  return (',' + commas + ',').find(',' + word + ',') != std::string::npos;
}

/// The process's group in the hierarchy of a controller. Version 2's has the empty name.
std::optional<fs::path> group_of(const fs::path& proc, const std::string& controller) {
  std::ifstream groups(proc / "cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, group)) {
    if (lists(controllers, controller)) return group;
  }
  return std::nullopt;
}

/// The folders of that group, and of those of its ancestors that are mounted.
std::vector<fs::path> folders_of(const fs::path& proc, const std::string& controller) {
  const std::optional<fs::path> group = group_of(proc, controller);
  if (!group) return {};
  std::vector<fs::path> folders;
  std::ifstream mounts(proc / "mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS
    std::istringstream text(line);
    const std::vector<std::string> fields{std::istream_iterator<std::string>(text), {}};
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (type != (controller.empty() ? "cgroup2" : "cgroup")) continue;
    if (!controller.empty() && !lists(fields.back(), controller)) continue;

    // A container may see only a part of the hierarchy.
    const fs::path below = group->lexically_relative(fields[3]);
    if (below.empty() || *below.begin() == "..") continue;
    folders.emplace_back(fields[4]);
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

/// Nothing for "max" or -1, or at the end.
std::optional<Index> next_limit(std::istream& file) {
  Index limit = 0;
  if (file >> limit && limit > 0 && limit < kNoLimit) return limit;
  return std::nullopt;
}

std::optional<Index> limit_in(const fs::path& path) {
  std::ifstream file(path);
  return next_limit(file);
}

std::optional<double> cores_of(std::optional<Index> quota, std::optional<Index> period) {
  if (!quota || !period) return std::nullopt;
  return static_cast<double>(*quota) / static_cast<double>(*period);
}

template <class Number>
void tighten(std::optional<Number>& limit, std::optional<Number> other) {
  if (other) limit = std::min(*other, limit.value_or(*other));
}

}  // namespace

CgroupLimits read_cgroup_limits(const fs::path& proc) {
  CgroupLimits limits;
  for (const fs::path& folder : folders_of(proc, "")) {
    tighten(limits.memory_bytes, limit_in(folder / "memory.max"));
    tighten(limits.memory_bytes, limit_in(folder / "memory.high"));
    std::ifstream quota_and_period(folder / "cpu.max");
    const std::optional<Index> quota = next_limit(quota_and_period);
    tighten(limits.cores, cores_of(quota, next_limit(quota_and_period)));
  }
  for (const fs::path& folder : folders_of(proc, "memory")) {
    tighten(limits.memory_bytes, limit_in(folder / "memory.limit_in_bytes"));
  }
  for (const fs::path& folder : folders_of(proc, "cpu")) {
    tighten(limits.cores, cores_of(limit_in(folder / "cpu.cfs_quota_us"),
                                   limit_in(folder / "cpu.cfs_period_us")));
  }
  return limits;
}

const CgroupLimits& cgroup_limits() {
  static const CgroupLimits kLimits = read_cgroup_limits("/proc/self");
  return kLimits;
}

Index within_memory_limit(Index bytes, Index parts) {
  const std::optional<Index> limit = cgroup_limits().memory_bytes;
  return limit ? std::min(bytes, *limit / parts) : bytes;
}

}  // namespace headrace
