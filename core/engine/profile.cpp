#include "core/engine/profile.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <set>

#include "core/engine/checked_job.hpp"
#include "core/format/many/name_pattern.hpp"
#include "core/format/registry.hpp"
#include "core/format/residency.hpp"

namespace headrace {
namespace {

namespace fs = std::filesystem;

/// That of the nearest folder, for the path may be a pattern, or yet to be made.
std::optional<dev_t> file_system_of(const Files& files, fs::path path) {
  for (; path.has_relative_path(); path = path.parent_path()) {
    const std::optional<FileStatus> status = files.status(path);
    if (status && S_ISDIR(status->st_mode)) return status->st_dev;
  }
  return std::nullopt;
}

double cached_share(const File& file) {
  constexpr Index kSamples = 32;
  if (lives_in_memory(file.descriptor())) return 1;
  Residency residency(file.descriptor(), ::geteuid() == 0 || ::geteuid() == file.status().st_uid);
  double share = 0;
  for (Index sample = 0; sample < kSamples; ++sample) {
    const Index at = round_down(file.size() / (2 * kSamples) * ((2 * sample) + 1), page_bytes());
    if (residency.absent({at, at + page_bytes()}, file.size()).empty()) share += 1.0 / kSamples;
  }
  return share;
}

/// A profile never refuses a job, so what cannot be seen stays unknown.
void look_at(const Files& files, const std::string& path, bool is_read, FileUse& use) try {
  const std::optional<FileStatus> status = files.status(path);
  const bool is_file = status && S_ISREG(status->st_mode);
  if (is_read && is_file) use.cached = cached_share(*files.open(path));
  use.file_system =
      file_system_of(files, is_file ? files.locate(path).folder.path() : fs::path(path));
} catch (const Error&) {  // NOLINT(bugprone-empty-catch)
}

std::string array_kind(std::string_view format, const std::string& codec, DType dtype,
                       const Shape& shape) {
  return fmt::format("{}{}{} {}-D {}", codec, codec.empty() ? "" : " ", format, shape.size(),
                     name_of(dtype));
}

/// The operators, or the scalar functions of a job that has none.
std::set<std::string> functions_of(std::vector<const Node*> pending) {
  std::set<const Node*> seen;
  std::set<std::string> operators;
  std::set<std::string> scalars;
  while (!pending.empty()) {
    const Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) continue;
    pending.insert(pending.end(), node->inputs.begin(), node->inputs.end());
    if (const auto* applied = node->as<Application>())
      operators.insert(applied->op->signature().name);
    if (const auto* scalar = node->as<ScalarFunction>())
      scalars.insert(scalar->symbol.substr(0, scalar->symbol.find('<')));
  }
  return operators.empty() ? scalars : operators;
}

}  // namespace

Index Profile::input_bytes() const {
  Index bytes = 0;
  for (const FileUse& input : inputs) bytes += input.bytes;
  return bytes;
}

Profile profile_of(const CheckedJob& job, const Files& files, Precision precision) {
  Profile profile;
  std::multiset<std::string> sources;
  for (std::size_t number = 0; number < job.inputs.size(); ++number) {
    const FileDescription& file = job.inputs[number].description;
    FileUse& use =
        profile.inputs.emplace_back(FileUse{.name = job.job.inputs[number].name,
                                            .bytes = volume(file.shape) * size_of(file.dtype),
                                            .is_compressed = !file.codec.empty()});
    const std::string& path = job.job.inputs[number].file.path;
    look_at(files, path.substr(0, path.find("::")), true, use);
    sources.insert(array_kind(file.format, file.codec, file.dtype, file.shape));
  }

  std::multiset<std::string> results;
  for (const auto& [number, layout] : job.destinations.layouts()) {
    OutputSpec spec = job.job.outputs[number].file.value();
    const std::string_view format = identify(spec).name;
    std::string codec = spec.compressor.value_or(format == "zarr" ? "zstd" : "");
    if (codec == "none") codec.clear();
    FileUse& use = profile.outputs.emplace_back(
        FileUse{.name = job.job.outputs[number].name,
                .bytes = layout.bytes(),
                .is_compressed = !codec.empty(),
                .is_many_files = format == "zarr" || NamePattern::of(spec.path).has_value()});
    look_at(files, spec.path, false, use);
    results.insert(array_kind(format, codec, layout.dtype, layout.shape));
  }
  if (results.empty()) results.emplace("values");

  std::set<std::string> functions = functions_of(job.typed->results);
  if (functions.empty()) functions.emplace("copy");
  if (functions.contains("matmul") && precision != Precision::exact)
    functions.emplace(precision == Precision::split ? "split" : "tf32");
  profile.kind = fmt::format("{} -> {} -> {}", fmt::join(sources, ", "), fmt::join(functions, ", "),
                             fmt::join(results, ", "));
  return profile;
}

}  // namespace headrace
