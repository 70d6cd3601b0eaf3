#include "core/format/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <exception>
#include <span>

#include "core/format/file_output.hpp"
#include "core/format/registry.hpp"
#include "core/format/zarr/zarr.hpp"

namespace headrace {
namespace {

std::optional<std::vector<std::string>> choices_in(const Files& files, const Format& format,
                                                   const InputSpec& spec) {
  if (spec.name || format.list == nullptr) return std::nullopt;
  return format.list(files, spec);
}

std::string only_choice(const std::vector<std::string>& names, const std::string& path) {
  constexpr std::size_t kMostNamed = 30;
  if (names.size() == 1) return names.front();
  if (names.empty()) throw Error(ErrorKind::input, "{} holds no array", path);
  throw Error(ErrorKind::invalid, "{} holds {} arrays, so name one, as in {}::{}. They are {}{}",
              path, names.size(), std::filesystem::path(path).filename().string(), names.front(),
              fmt::join(std::span(names).first(std::min(names.size(), kMostNamed)), ", "),
              names.size() > kMostNamed ? ", ...; `headrace info` lists all" : "");
}

}  // namespace

Input open_input(const Files& files, const InputSpec& spec) {
  InputSpec file = spec;
  const Format& format = identify(files, file);
  if (const auto names = choices_in(files, format, file))
    file.name = only_choice(*names, file.path);
  return format.open(files, file);
}

std::variant<FileDescription, Listing> describe_input(const Files& files, const InputSpec& spec) {
  InputSpec file = spec;
  const Format& format = identify(files, file);
  const auto names = choices_in(files, format, file);
  if (!names) return format.open(files, file).description;
  Listing listing{.format = std::string(format.name)};
  for (const std::string& name : *names) {
    Listing::Entry& entry = listing.entries.emplace_back(Listing::Entry{name});
    file.name = name;
    try {
      entry.description = format.open(files, file).description;
    } catch (const Error& error) {
      entry.problem = error.what();
    }
  }
  return listing;
}

std::string container_of(const OutputSpec& spec) {
  OutputSpec file = spec;
  identify(file);
  return file.path;
}

std::filesystem::path folder_beside(const Files& files, const OutputSpec& spec) {
  const std::filesystem::path path = container_of(spec);
  const bool is_zarr = !path.has_extension() || spec.format == "zarr";
  return files.locate_output(is_zarr ? zarr_store_of(path).value_or(path) : path).folder.path();
}

std::unique_ptr<Output> plan_output(const Files& files, std::vector<NewArray> arrays,
                                    bool overwrite) {
  const Format& format = identify(arrays.front().spec);
  const std::string path = arrays.front().spec.path;
  for (NewArray& other : std::span(arrays).subspan(1)) {
    if (&identify(other.spec) == &format && format.plan_output != nullptr) continue;
    throw Error(ErrorKind::invalid, "two outputs would both be written to {}", path);
  }
  if (format.plan_output != nullptr) return format.plan_output(files, std::move(arrays), overwrite);
  FilePlan plan = format.plan_file(arrays.front());
  return std::make_unique<FileOutput>(std::move(plan), Draft(files, path, overwrite));
}

void discard_output(const Files& files, const OutputSpec& spec,
                    const std::string& work_id) noexcept {
  try {
    OutputSpec file = spec;
    const Format& format = identify(file);
    format.discard != nullptr ? format.discard(files, file, work_id)
                              : discard_draft(files, file.path, work_id);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job's own error matters.
  }
}

}  // namespace headrace
