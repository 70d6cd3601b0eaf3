#include "core/format/formats.hpp"

#include <unistd.h>

#include <exception>
#include <span>

#include "core/format/container.hpp"
#include "core/format/disk_fault.hpp"
#include "core/format/file_output.hpp"
#include "core/format/many/joined.hpp"
#include "core/format/many/members.hpp"
#include "core/format/many/series.hpp"
#include "core/format/many/series_draft.hpp"
#include "core/format/registry.hpp"
#include "core/format/zarr/zarr.hpp"

namespace headrace {
namespace {

/// Takes the name of an array out of the spec's path.
const Publisher& publisher_of(OutputSpec& spec) {
  const Format& format = identify(spec);
  if (NamePattern::of(spec.path)) return kSeriesPublisher;
  return format.publisher != nullptr ? *format.publisher : kDraftPublisher;
}

}  // namespace

Input open_input(const Files& files, const InputSpec& spec) {
  if (auto paths = member_paths(files, spec)) return open_joined(files, spec, std::move(*paths));
  InputSpec file = spec;
  const Format& format = identify(files, file);
  choose_array(files, format, file);
  return format.open(files, file);
}

std::variant<FileDescription, Listing> describe_input(const Files& files, const InputSpec& spec) {
  const auto paths = member_paths(files, spec);
  InputSpec first = spec;
  if (paths) first.path = paths->front();
  const Format& format = identify(files, first);
  if (!paths && !first.name && format.describe_all != nullptr) {
    return format.describe_all(files, first);
  }
  const auto names = choices_in(files, format, first);
  if (!names) return open_input(files, spec).description;
  InputSpec named = paths ? spec : first;
  return listing_of(format.name, *names, [&](const std::string& name) {
    named.name = name;
    return paths ? open_joined(files, named, *paths) : format.open(files, named);
  });
}

std::string container_of(const OutputSpec& spec) {
  OutputSpec file = spec;
  identify(file);
  return file.path;
}

std::filesystem::path folder_beside(const Files& files, const OutputSpec& spec) {
  OutputSpec file = spec;
  const auto store = identify(file).name == "zarr" ? zarr_store_of(file.path) : std::nullopt;
  std::filesystem::path entry = store.value_or(file.path);
  if (NamePattern::of(entry) && !files.status(entry.parent_path())) entry = entry.parent_path();
  const auto [folder, name] = files.locate_output(entry);
  // A store may be all that the job can write to.
  const bool is_closed = file.name && store && !(folder.may_be_written() && folder.hold(".", W_OK));
  return is_closed ? folder.path() / name : folder.path();
}

std::unique_ptr<Output> plan_output(const Files& files, std::vector<NewArray> arrays,
                                    bool overwrite) {
  const Format& format = identify(arrays.front().spec);
  const std::string path = arrays.front().spec.path;
  const std::optional<NamePattern> pattern = NamePattern::of(path);
  const bool takes_several = format.plan_output != nullptr && !pattern;
  for (NewArray& other : std::span(arrays).subspan(1)) {
    if (&identify(other.spec) == &format && takes_several) continue;
    throw Error(ErrorKind::invalid, "two outputs would both be written to {}", path);
  }
  if (pattern) return plan_series(files, format, arrays.front(), *pattern, overwrite);
  if (takes_several) return format.plan_output(files, std::move(arrays), overwrite);
  FilePlan plan = format.plan_file(arrays.front());
  return std::make_unique<FileOutput>(std::move(plan), Draft(files, path, overwrite));
}

bool is_publishable(const Files& files, const OutputSpec& spec, const std::string& work_id,
                    const Seal& seal) {
  OutputSpec file = spec;
  return publisher_of(file).finds(files, file, work_id, seal);
}

void publish_output(const Files& files, const OutputSpec& spec, const std::string& work_id,
                    const Seal& seal) {
  OutputSpec file = spec;
  publisher_of(file).publish(files, file, work_id, seal);
}

void discard_output(const Files& files, const OutputSpec& spec, const std::string& work_id) {
  try {
    OutputSpec file = spec;
    publisher_of(file).discard(files, file, work_id);
  } catch (const Error& error) {
    if (is_disk_fault(error)) throw;  // any other means that nothing can have been written there
  }
}

}  // namespace headrace
