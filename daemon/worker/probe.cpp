#include "daemon/worker/probe.hpp"

#include <nlohmann/json.hpp>

#include "core/base/cgroup.hpp"
#include "core/base/error.hpp"
#include "core/base/thread_pool.hpp"
#include "core/device/cuda/identity.hpp"
#include "core/device/device.hpp"
#include "core/probe/ceilings.hpp"
#include "core/probe/host.hpp"

namespace headrace::worker {
namespace {

using proto::Json;

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json link_of(const PciDevice& device) {
  if (!device.link) return nullptr;
  const PcieLink best = device.best_link.value_or(*device.link);
  return {{"gigatransfers", device.link->gigatransfers},
          {"lanes", device.link->lanes},
          {"best_gigatransfers", best.gigatransfers},
          {"best_lanes", best.lanes}};
}

Json facts_of(const DeviceSummary& summary, const DeviceTraits& traits) {
  Json facts{{"name", summary.name},
             {"description", summary.description},
             {"model", circumstances(summary)["model"]},
             {"free_bytes", traits.free_bytes}};
  if constexpr (kCudaBuilt) {
    if (summary.name == "cpu") return facts;
    const CudaIdentity gpu = identify_cuda_device(traits);
    const PciDevice slot = describe_pci_device(gpu.pci_address);
    facts.update({{"memory_bytes", gpu.memory_bytes},
                  {"driver", fmt::format("{}.{}", gpu.driver / 1000, gpu.driver % 1000 / 10)},
                  {"pci_address", gpu.pci_address},
                  {"link", link_of(slot)},
                  {"numa_node", or_null(slot.numa_node)},
                  {"near_cores", or_null(slot.near_cores)}});
  }
  return facts;
}

Json facts_of(const Host& host) {
  return {{"cores", available_cores()},
          {"memory_bytes", host.memory_bytes},
          {"numa_nodes", host.numa_nodes},
          {"cgroup_cores", or_null(cgroup_limits().cores)},
          {"cgroup_memory_bytes", or_null(cgroup_limits().memory_bytes)},
          {"locked_bytes", or_null(host.locked_bytes)},
          {"open_files", or_null(host.open_files)},
          {"huge_pages", or_null(host.huge_pages)},
          {"tmpfs_huge_pages", or_null(host.tmpfs_huge_pages)}};
}

Json file_system_at(const std::string& folder) {
  const FileSystem facts = describe_file_system(folder);
  const FileCeilings ceilings = measure_file_system(folder);
  return {{"path", folder},
          {"mount", facts.mount.string()},
          {"type", or_null(facts.type)},
          {"free_bytes", facts.free_bytes},
          {"read", ceilings.read},
          {"cached_read", ceilings.cached_read},
          {"write", ceilings.write},
          {"write_many", ceilings.write_many}};
}

}  // namespace

Json circumstances(const DeviceSummary& device) {
  return {{"model", device.name == "cpu" ? device.name : device.description},
          {"cores", available_cores()}};
}

Json probe(const DeviceSummary& device, const std::vector<std::string>& folders) {
  Json file_systems = Json::array();
  for (const std::string& folder : folders) file_systems.push_back(file_system_at(folder));
  const std::unique_ptr<Device> opened = open_device(device.name);
  const Ceilings ceilings = measure_ceilings(*opened);
  // The link has just been busy, so it is at its full speed.
  return {{"device", facts_of(device, opened->traits())},
          {"host", facts_of(describe_host())},
          {"ceilings",
           {{"h2d", ceilings.h2d},
            {"d2h", ceilings.d2h},
            {"both", ceilings.both},
            {"memory", ceilings.memory},
            {"decode", ceilings.decode},
            {"encode", ceilings.encode}}},
          {"file_systems", std::move(file_systems)}};
}

}  // namespace headrace::worker
