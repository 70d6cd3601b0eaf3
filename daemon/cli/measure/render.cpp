#include "daemon/cli/measure/render.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "daemon/cli/table.hpp"
#include "daemon/cli/words.hpp"
#include "proto/text.hpp"

namespace headrace::cli {
namespace {

using proto::Json;

std::string known(const Json& figure) { return figure.is_null() ? "unknown" : word(figure); }

std::string limit(const Json& figure, std::string (*show)(const Json&)) {
  return figure.is_null() ? "no limit" : show(figure);
}

std::string link_in_words(const Json& link) {
  if (link.is_null()) return known(link);
  return fmt::format("{:g} GT/s x{}", link.at("gigatransfers").get<double>(),
                     word(link.at("lanes")));
}

Table facts_of(const Json& device, const Json& host) {
  Table rows{
      {"device", fmt::format("{} ({})", word(device.at("name")), word(device.at("description")))}};
  if (device.at("name") != "cpu") {
    rows.insert(rows.end(),
                {{"device memory", fmt::format("{} free of {}", size(device.at("free_bytes")),
                                               size(device.at("memory_bytes")))},
                 {"driver", "for CUDA " + word(device.at("driver"))},
                 {"PCIe link", fmt::format("{}, at {}", link_in_words(device.at("link")),
                                           word(device.at("pci_address")))},
                 {"NUMA node", known(device.at("numa_node"))}});
  }
  rows.insert(rows.end(),
              {{"host", fmt::format("cores: {}; memory: {}; NUMA nodes: {}", word(host.at("cores")),
                                    size(host.at("memory_bytes")), word(host.at("numa_nodes")))},
               {"cgroup", fmt::format("cores: {}; memory: {}", limit(host.at("cgroup_cores"), word),
                                      limit(host.at("cgroup_memory_bytes"), size))},
               {"locked memory", limit(host.at("locked_bytes"), size)},
               {"open files", limit(host.at("open_files"), word)},
               {"huge pages", fmt::format("{}; on tmpfs: {}", known(host.at("huge_pages")),
                                          known(host.at("tmpfs_huge_pages")))}});
  return rows;
}

Table ceilings_of(const Json& ceilings) {
  const Json& flops = ceilings.at("flops");
  return {{"ceiling", "rate"},
          {"host to device", byte_rate(ceilings.at("h2d"))},
          {"device to host", byte_rate(ceilings.at("d2h"))},
          {"both at once, each way", byte_rate(ceilings.at("both"))},
          {"memory copy", byte_rate(ceilings.at("memory"))},
          {"zstd decoding", byte_rate(ceilings.at("decode"))},
          {"zstd encoding", byte_rate(ceilings.at("encode"))},
          {"float32 product",
           flops.is_null() ? "failed" : fmt::format("{:.3g} TFLOP/s", flops.get<double>() / 1e12)}};
}

std::string file_system_table(const Json& file_systems) {
  if (file_systems.empty()) return "no file system was measured: give --path DIR\n";
  Table rows{{"path", "type", "free", "read", "cached read", "write one file", "write many"}};
  for (const Json& files : file_systems) {
    rows.push_back({word(files.at("path")), known(files.at("type")), size(files.at("free_bytes"))});
    for (const char* name : {"read", "cached_read", "write", "write_many"})
      rows.back().push_back(byte_rate(files.at(name)));
  }
  return render_table(rows, "<<>>>>>");
}

std::string options_in_words(const Json& options) {
  Json words = Json::array();
  for (const auto& [name, value] : options.items())
    words.push_back(fmt::format("{}: {}", name, name == "chunk" ? size(value) : word(value)));
  return joined(words);
}

}  // namespace

std::string render_examination(const Json& found) {
  std::string text = fmt::format("{}\n{}\n{}\n",
                                 render_table(facts_of(found.at("device"), found.at("host")), "<<"),
                                 render_table(ceilings_of(found.at("ceilings")), "<>"),
                                 file_system_table(found.at("file_systems")));
  for (const Json& advice : found.at("advice"))
    text += fmt::format("- {}\n", proto::printable(word(advice)));
  if (found.at("advice").empty()) text += "nothing looks wrong\n";
  if (!found.at("stored").is_null())
    text += fmt::format("remembered in {}\n", proto::printable(word(found["stored"])));
  return text;
}

std::string render_tuning(const Json& result) {
  const Json& trials = result.at("trials");
  const double standard = trials.front().at("seconds");
  Table rows{{"trial", "options", "median", "runs", "speed", ""}};
  for (const Json& trial : trials) {
    auto& row = rows.emplace_back(
        std::vector{word(trial.at("name")), options_in_words(trial.at("options"))});
    if (const Json& seconds = trial.at("seconds"); seconds.is_null()) {
      row.insert(row.end(), {"-", "-", "-", word(trial.at("error"))});
    } else {
      row.insert(row.end(), {fmt::format("{:.3f} s", seconds.get<double>()),
                             std::to_string(trial.at("runs").size()),
                             fmt::format("{:.2f}", standard / seconds.get<double>())});
    }
  }
  std::string text = fmt::format("{}\non {}, with {} of its {} of input\n\n{}\n",
                                 proto::printable(word(result.at("kind"))),
                                 word(result.at("device")), size(result.at("sample_bytes")),
                                 size(result.at("input_bytes")), render_table(rows, "<<>>><"));
  const double noise = 100 * result.at("noise").get<double>();
  if (result.at("best").empty())
    return text + fmt::format("nothing beat the defaults by more than the noise, {:.0f}%\n", noise);
  text += fmt::format(
      "best: {}\nin turns with the defaults it has {:.2f} times their speed; the noise is "
      "{:.0f}%\n",
      options_in_words(result["best"]),
      result.at("default_seconds").get<double>() / result.at("best_seconds").get<double>(), noise);
  if (result.at("stored").is_null()) return text;
  return text + fmt::format("remembered in {}\n", proto::printable(word(result["stored"])));
}

std::string render_outlook(const Json& plan) {
  std::string text;
  if (const Json tuning = plan.value("tuning", Json()); !tuning.is_null())
    text = fmt::format("tuned: {}\n", options_in_words(tuning));
  const Json prediction = plan.value("prediction", Json());
  if (prediction.is_null()) return text;
  text += fmt::format("at the measured ceilings: {:.3f} s; bottleneck: {}\n",
                      prediction.at("seconds").get<double>(), word(prediction.at("bottleneck")));
  if (prediction.at("unmeasured").empty()) return text;
  return text + fmt::format(
                    "that takes the files of {} to be as fast as memory; `headrace doctor "
                    "--path DIR` measures them\n",
                    proto::printable(joined(prediction["unmeasured"])));
}

}  // namespace headrace::cli
