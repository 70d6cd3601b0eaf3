#include "daemon/worker/decode.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/format/version.hpp"
#include "proto/defaults.hpp"
#include "proto/job.hpp"

namespace headrace::worker {
namespace {

using proto::Json;

template <class T>
std::optional<T> field(const Json& object, const char* key) {
  if (!object.contains(key)) return std::nullopt;
  return object[key].get<T>();
}

std::optional<Precision> precision_in(const Json& object) {
  if (!object.contains("precision")) return std::nullopt;
  if (object["precision"] == "split") return Precision::split;
  return object["precision"] == "tf32" ? Precision::tf32 : Precision::exact;
}

std::optional<TransferChoice> transfer_in(const Json& object) {
  const auto name = field<std::string>(object, "transfer");
  if (!name) return std::nullopt;
  return static_cast<TransferChoice>(std::ranges::find(kTransferChoiceNames, *name) -
                                     kTransferChoiceNames.begin());
}

Priority priority_in(const Json& options) {
  const std::string priority = options.value("priority", "normal");
  if (priority == "high") return Priority::high;
  return priority == "low" ? Priority::low : Priority::normal;
}

std::vector<std::filesystem::path> paths_in(const Json& object, const char* key) {
  const auto texts = object.value(key, std::vector<std::string>());
  return {texts.begin(), texts.end()};
}

/// The scalars of a value whose lists, if any, are rectangular. Otherwise some are still lists.
std::vector<Json> elements_of(const Json& value) {
  std::vector<Json> level{value};
  const auto is_like_first = [&](const Json& item) {
    return item.is_array() && item.size() == level.front().size();
  };
  while (!level.empty() && std::ranges::all_of(level, is_like_first)) {
    std::vector<Json> below;
    for (const Json& list : level) below.insert(below.end(), list.begin(), list.end());
    level = std::move(below);
  }
  return level;
}

/// What NumPy would make of it, if that is an array of numbers.
std::optional<DType> dtype_of(const Json& value) {
  const std::vector<Json> elements = elements_of(value);
  const auto all = [&](auto test) { return std::ranges::all_of(elements, test); };
  const auto fits_int64 = [](const Json& item) {
    return item.is_number_unsigned() ? std::in_range<std::int64_t>(item.get<std::uint64_t>())
                                     : item.is_number_integer();
  };
  const auto is_real = [](const Json& item) {
    return item.is_number() || proto::is_special_real(item);
  };
  if (elements.empty()) return std::nullopt;
  if (all(std::mem_fn(&Json::is_boolean))) return DType::boolean;
  if (all(fits_int64)) return DType::int64;
  if (all(std::mem_fn(&Json::is_number_unsigned))) return DType::uint64;
  return all(is_real) ? std::optional(DType::float64) : std::nullopt;
}

std::optional<std::vector<Attribute>> attributes_in(const Json& output) {
  if (!output.contains("attrs")) return std::nullopt;
  std::vector<Attribute> attributes;
  for (const auto& [name, value] : output["attrs"].items()) {
    attributes.push_back({name, value.dump(), dtype_of(value)});
  }
  return attributes;
}

std::optional<OutputSpec> decode_output(const Json& output) {
  if (output == proto::kInReport) return std::nullopt;
  return OutputSpec{.path = output.at("path"),
                    .format = field<std::string>(output, "format"),
                    .order = field<std::string>(output, "order"),
                    .byte_order = field<std::string>(output, "byte_order"),
                    .npy_version = field<Index>(output, "npy_version"),
                    .chunks = field<Shape>(output, "chunks"),
                    .shards = field<Shape>(output, "shards"),
                    .compressor = field<std::string>(output, "compressor"),
                    .level = field<Index>(output, "level"),
                    .zarr_format = field<Index>(output, "zarr_format"),
                    .bigtiff = field<bool>(output, "bigtiff"),
                    .imagej = field<bool>(output, "imagej"),
                    .dimension_names = field<std::vector<std::string>>(output, "dimension_names"),
                    .attrs = attributes_in(output)};
}

}  // namespace

EngineSettings decode_settings(const Json& settings) {
  EngineSettings decoded;
  decoded.device = settings.value("device", decoded.device);
  decoded.device_memory = field<Index>(settings, "device_memory");
  decoded.host_memory = field<Index>(settings, "host_memory");
  decoded.chunk = field<Index>(settings, "chunk");
  decoded.buffers = settings.value("buffers", decoded.buffers);
  decoded.streams = field<int>(settings, "streams");
  decoded.precision = precision_in(settings).value_or(decoded.precision);
  decoded.transfer = transfer_in(settings).value_or(decoded.transfer);
  decoded.io_threads = field<int>(settings, "io_threads");
  decoded.block_size = field<int>(settings, "block_size");
  decoded.scratch = field<std::string>(settings, "scratch");
  decoded.checkpoints = field<std::string>(settings, "checkpoints");
  decoded.checkpoint_interval = std::chrono::duration<double>(
      settings.value("checkpoint_interval", decoded.checkpoint_interval.count()));
  decoded.release = proto::kVersion;
  decoded.private_paths = paths_in(settings, "private");
  decoded.output_mode = field<mode_t>(settings, "output_mode");
  decoded.roots = paths_in(settings, "roots");
  decoded.shared = settings.value("shared", false);
  decoded.plan_only = settings.value("plan_only", false);
  return decoded;
}

InputSpec decode_input(const Json& input) {
  const Json& path = input.at("path");
  using Paths = std::vector<std::string>;
  return {.path = path.is_array() ? path.front() : path,
          .dtype = field<std::string>(input, "dtype"),
          .shape = field<Shape>(input, "shape"),
          .offset = field<Index>(input, "offset"),
          .order = field<std::string>(input, "order"),
          .series = field<Index>(input, "series"),
          .missing = field<std::string>(input, "missing"),
          .decode = field<std::string>(input, "decode"),
          .concat = field<Index>(input, "concat"),
          .list = path.is_array() ? path.get<Paths>() : Paths()};
}

JobOptions decode_options(const Json& options) {
  return {.overwrite = options.value("overwrite", false),
          .chunk = field<Index>(options, "chunk"),
          .buffers = field<int>(options, "buffers"),
          .streams = field<int>(options, "streams"),
          .precision = precision_in(options),
          .transfer = transfer_in(options),
          .io_threads = field<int>(options, "io_threads"),
          .block_size = field<int>(options, "block_size"),
          .priority = priority_in(options)};
}

Job decode_job(const Json& written) {
  Job job;
  Json stated = written;
  if (const auto access = stated.find("access"); access != stated.end()) {  // the daemon adds it
    job.access = Access{paths_in(*access, "read"), paths_in(*access, "write")};
    stated.erase(access);
  }
  if (const auto spread = stated.find("spread"); spread != stated.end()) {  // and this
    job.spread =
        Spread{spread->at("id"), field<std::string>(*spread, "scratch"), spread->at("is_prepared")};
    stated.erase(spread);
  }
  const Json checked = proto::checked_job(stated);
  for (const auto& [name, input] : checked["inputs"].items()) {
    job.inputs.push_back({name, decode_input(input)});
  }
  for (const auto& [names, expression] : checked["compute"].items()) {
    job.compute.push_back({names, expression.get<std::string>()});
  }
  for (const auto& [name, output] : checked["outputs"].items()) {
    job.outputs.push_back({name, decode_output(output)});
  }
  job.digest = fingerprint_of(checked["inputs"].dump() + checked["compute"].dump() +
                              checked["outputs"].dump());
  job.options = decode_options(checked["options"]);
  return job;
}

}  // namespace headrace::worker
