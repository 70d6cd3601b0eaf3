#include "daemon/cli/measure/advice.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/words.hpp"

namespace headrace::cli {
namespace {

using proto::Json;
using Advice = std::vector<std::string>;

constexpr std::int64_t kGiB = 1 << 30;

bool is_below(const Json& figure, double least) { return figure.is_number() && figure < least; }

void advise_on_link(const Json& link, const Json& h2d, Advice& advice) {
  if (link.is_null()) return;
  if (is_below(link.at("lanes"), link.at("best_lanes")) ||
      is_below(link.at("gigatransfers"), link.at("best_gigatransfers"))) {
    advice.push_back(fmt::format(
        "The PCIe link runs at {:g} GT/s x{}, and the GPU can do {:g} GT/s x{}. Look for a faster "
        "slot, and check the riser and the firmware's settings.",
        link["gigatransfers"].get<double>(), word(link["lanes"]),
        link["best_gigatransfers"].get<double>(), word(link["best_lanes"])));
  }
  const double raw = link["gigatransfers"].get<double>() * link["lanes"].get<double>() * 1e9 / 8;
  if (is_below(h2d, raw / 2)) {
    advice.push_back(fmt::format(
        "Copies to the GPU reach {}, under half of the link's {}. Look for another program that "
        "uses the GPU or shares its PCIe switch.",
        byte_rate(h2d), byte_rate(raw)));
  }
}

void advise_on_gpu(const Json& found, Advice& advice) {
  constexpr int kCoresToFeedALink = 8;
  const Json& device = found.at("device");
  const Json& host = found.at("host");
  advise_on_link(device.at("link"), found.at("ceilings").at("h2d"), advice);
  if (is_below(device.at("free_bytes"), device.at("memory_bytes").get<double>() / 2)) {
    advice.push_back(fmt::format(
        "Only {} of the GPU's {} is free. If a Headrace daemon holds the rest, submit jobs to it.",
        size(device["free_bytes"]), size(device["memory_bytes"])));
  }
  if (device.at("near_cores") == 0) {
    advice.push_back(fmt::format(
        "None of this process's cores is on the GPU's NUMA node, so all data crosses between "
        "sockets. Allow it the cores of node {}.",
        word(device.at("numa_node"))));
  }
  if (is_below(host.at("cores"), kCoresToFeedALink)) {
    advice.push_back(fmt::format(
        "With {} cores, reading will not fill the link. Give Headrace more, or let `headrace tune` "
        "try the transfer paths.",
        word(host["cores"])));
  }
}

void advise_on_host(const Json& host, Advice& advice) {
  constexpr int kEnoughFiles = 1024;
  if (is_below(host.at("open_files"), kEnoughFiles)) {
    advice.push_back(fmt::format(
        "Only {} files may be open at once, which limits a daemon's clients and jobs. Raise that "
        "with `ulimit -n`, or LimitNOFILE in the unit.",
        word(host["open_files"])));
  }
  if (is_below(host.at("cgroup_memory_bytes"), 4 * kGiB)) {
    advice.push_back(fmt::format(
        "The cgroup allows {} of memory, and the page cache and files on tmpfs count against "
        "that. Large jobs do better with 4 GiB or more.",
        size(host["cgroup_memory_bytes"])));
  }
  if (host.at("huge_pages") == "never") {
    advice.emplace_back(
        "Transparent huge pages are off, which slows copies and direct reads. Write 'madvise' to "
        "/sys/kernel/mm/transparent_hugepage/enabled.");
  }
  if (host.at("tmpfs_huge_pages") == "deny") {
    advice.emplace_back(
        "Huge pages are denied to tmpfs, which slows the writing of one large file there. Write "
        "'advise' to /sys/kernel/mm/transparent_hugepage/shmem_enabled.");
  }
}

void advise_on_files(const Json& files, const Json& ceilings, Advice& advice) {
  const std::string path = word(files.at("path"));
  if (is_below(files.at("read"), ceilings.at("h2d").get<double>() / 10)) {
    advice.push_back(fmt::format(
        "{} reads at {}, under a tenth of what the device takes. Unless its files are cached, they "
        "will limit all but heavy work; compressing them helps.",
        path, byte_rate(files["read"])));
  }
  if (is_below(files.at("write"), files.at("write_many").get<double>() / 2)) {
    advice.push_back(fmt::format(
        "{} takes many files at {}, but one at only {}. Write large outputs there as Zarr.", path,
        byte_rate(files["write_many"]), byte_rate(files["write"])));
  }
  if (is_below(files.at("free_bytes"), kGiB)) {
    advice.push_back(fmt::format("{} has only {} free, for outputs and their temporaries.", path,
                                 size(files["free_bytes"])));
  }
}

}  // namespace

Advice advice_for(const Json& found) {
  Advice advice;
  if (found.at("device").at("name") == "cpu") {
    advice.emplace_back(
        "No GPU is in use, so heavy filters and products will be far slower. If there is one, "
        "`headrace doctor --device cuda` examines it, or says what it lacks.");
  } else {
    advise_on_gpu(found, advice);
  }
  advise_on_host(found.at("host"), advice);
  for (const Json& files : found.at("file_systems"))
    advise_on_files(files, found.at("ceilings"), advice);
  return advice;
}

}  // namespace headrace::cli
