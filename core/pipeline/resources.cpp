#include "core/pipeline/resources.hpp"

namespace headrace {
namespace {

// A burst of stores would otherwise take half the cores from the loads that kernels wait for. Where
// writing is the slower, the readers run out of buffers, and leave it all the cores.
constexpr int kWritersNiceness = 5;

std::span<std::byte> part_of(const Memory& memory, Index offset, Index bytes) {
  return {memory.get() + offset, static_cast<std::size_t>(bytes)};
}

}  // namespace

Resources::Resources(Device& device, Index device_bytes, const Staging& sizes, int streams,
                     std::unique_ptr<Link> device_link)
    : staging(sizes),
      device_memory(device.allocate(device_bytes)),
      pinned_memory(device.allocate_pinned(staging.pinned_bytes())),
      coding_memory(reserve_host_memory(staging.coding_bytes)),
      link(device_link ? std::move(device_link) : open_link(device)),
      tiles(part_of(device_memory, 0, device_bytes)),
      uploads(part_of(pinned_memory, 0, staging.bytes_each_way())),
      downloads(part_of(pinned_memory, staging.bytes_each_way(), staging.bytes_each_way())),
      faults(part_of(pinned_memory, 2 * staging.bytes_each_way(), Staging::kFaultBytes)),
      coding(part_of(coding_memory, 0, staging.coding_bytes)),
      readers("read", static_cast<int>(staging.threads + staging.spare_threads())),
      writers("write", static_cast<int>(staging.threads + staging.spare_threads()),
              kWritersNiceness) {
  const int count = std::min(streams + 2, device.traits().max_streams);
  for (int i = 0; i < count; ++i) lanes.emplace_back(device.make_stream(Urgency::ordinary), issuer);
  for (const Urgency urgency : {Urgency::highest, Urgency::raised}) {
    if (!staging.shared || count + std::ssize(urgent_lanes) == device.traits().max_streams) break;
    urgent_lanes.try_emplace(urgency, device.make_stream(urgency), issuer);
  }
}

}  // namespace headrace
