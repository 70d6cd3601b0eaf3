#include "daemon/worker/decode.hpp"

#include <nlohmann/json.hpp>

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

std::optional<std::vector<Attribute>> attributes_in(const Json& output) {
  if (!output.contains("attrs")) return std::nullopt;
  std::vector<Attribute> attributes;
  for (const auto& [name, value] : output["attrs"].items())
    attributes.push_back({name, value.dump()});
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
  decoded.scratch = field<std::string>(settings, "scratch");
  for (const Json& root : settings.value("roots", Json::array())) {
    decoded.roots.emplace_back(root.get<std::string>());
  }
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

Job decode_job(const Json& written) {
  const Json checked = proto::checked_job(written);
  Job job;
  for (const auto& [name, input] : checked["inputs"].items()) {
    job.inputs.push_back({name, decode_input(input)});
  }
  for (const auto& [names, expression] : checked["compute"].items()) {
    job.compute.push_back({names, expression.get<std::string>()});
  }
  for (const auto& [name, output] : checked["outputs"].items()) {
    job.outputs.push_back({name, decode_output(output)});
  }
  const Json& options = checked["options"];
  job.options = {.overwrite = options.value("overwrite", false),
                 .chunk = field<Index>(options, "chunk"),
                 .buffers = field<int>(options, "buffers"),
                 .streams = field<int>(options, "streams"),
                 .precision = precision_in(options)};
  return job;
}

}  // namespace headrace::worker
