#include "core/format/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "core/format/hdf5/hdf5.hpp"
#include "core/format/npy.hpp"
#include "core/format/raw.hpp"
#include "core/format/safetensors.hpp"
#include "core/format/tiff/tiff.hpp"
#include "core/format/vectors.hpp"
#include "core/format/zarr/zarr.hpp"

namespace headrace {
namespace {

/// Those without a name are listed so that nobody takes them for raw binary.
const std::vector<Format>& formats() {
  static const std::vector<Format> kAll{
      npy_format(),
      raw_format(),
      zarr_format(),
      hdf5_format(),
      netcdf_format(),
      tiff_format(),
      safetensors_format(),
      vectors_format(),
      {"", ".npz archives", {".npz"}},
      {"", "FITS, MRC or NIfTI", {".fits", ".fit", ".mrc", ".nii"}},
      {"", "saved objects", {".mat", ".pt", ".pth", ".pkl"}},
      {"", "pictures", {".png", ".jpg", ".jpeg"}},
      {"", "text or tables", {".txt", ".csv", ".tsv", ".json", ".parquet"}},
      {"", "compressed files", {".gz", ".bz2", ".xz", ".zst", ".zip"}},
  };
  return kAll;
}

const Format* first_format(const auto& matches) {
  const auto found = std::ranges::find_if(formats(), matches);
  return found != formats().end() ? &*found : nullptr;
}

const Format* format_named(std::string_view name) {
  return first_format([&](const Format& format) { return !name.empty() && format.name == name; });
}

bool writes(const Format& format) {
  return format.plan_file != nullptr || format.plan_output != nullptr;
}

std::string names_of(const auto& matches) {
  std::vector<std::string_view> names;
  for (const Format& format : formats()) {
    if (matches(format)) names.push_back(format.name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

void drop_trailing_slashes(std::string& text, std::size_t shortest = 1) {
  while (text.size() > shortest && text.ends_with('/')) text.pop_back();
}

const Format* format_by_extension(std::string path) {
  drop_trailing_slashes(path);
  boost::algorithm::to_lower(path, std::locale::classic());
  return first_format([&](const Format& format) {
    return std::ranges::any_of(format.extensions, [&](auto end) { return path.ends_with(end); });
  });
}

const Format* format_by_contents(const Files& files, const std::string& path) {
  constexpr Index kLongestMagic = 16;
  const std::string start = files.open(path)->read(0, kLongestMagic);
  return first_format([&](const Format& format) {
    return std::ranges::any_of(format.magics, [&](auto magic) { return start.starts_with(magic); });
  });
}

/// "::" begins the name of an array only after a container. Elsewhere it is part of a file's name.
void split_name(auto& spec, const auto& is_container) {
  const std::string path = spec.path;
  for (auto at = path.find("::"); at != std::string::npos; at = path.find("::", at + 1)) {
    if (!is_container(path.substr(0, at))) continue;
    spec.path = path.substr(0, at);
    spec.name = path.substr(at + 2);
    return;
  }
}

/// After this, a format sees no trailing slash, and no name that is empty.
void tidy(auto& spec, const Format& format) {
  drop_trailing_slashes(spec.path);
  if (!spec.name || format.list == nullptr) return;
  drop_trailing_slashes(*spec.name, 0);
  if (spec.name->empty()) spec.name.reset();
}

void check_keys(const auto& spec, const Format& format, const Format::Words& known) {
  if (spec.name && format.list == nullptr) {
    throw Error(ErrorKind::invalid, "{} holds a single array, which has no name; leave out '::{}'",
                spec.path, *spec.name);
  }
  for (const std::string_view key : spec.format_keys()) {
    if (std::ranges::count(known, key) > 0) continue;
    throw Error(ErrorKind::invalid, "{} is {}, which has no {}", spec.path, format.title, key);
  }
}

const Format& input_format(const Files& files, const InputSpec& spec) {
  const Format& raw = *format_named("raw");
  const Format* named = format_by_extension(spec.path);
  if (named == format_named("npy")) return *named;
  // An offset shows that the user knows where the elements begin, whatever header is before them.
  if (spec.offset) return raw;
  if (named != nullptr && named != &raw) return *named;
  const std::optional<FileStatus> status = files.status(spec.path);
  if (status && S_ISDIR(status->st_mode) && !spec.dtype) return *format_named("zarr");
  // Raw data may begin with a short magic by chance.
  const Format* found = format_by_contents(files, spec.path);
  return found != nullptr && (!spec.dtype || found->name == "npy") ? *found : raw;
}

const Format& output_format(const OutputSpec& spec) {
  if (spec.format) {
    const Format* stated = format_named(*spec.format);
    if (stated != nullptr && writes(*stated)) return *stated;
    throw Error(ErrorKind::invalid, "{}: format is one of {}, not '{}'", spec.path,
                names_of(writes), *spec.format);
  }
  if (const Format* named = format_by_extension(spec.path)) return *named;
  const std::filesystem::path path = spec.path;
  if (zarr_store_of(path)) return *format_named("zarr");
  return *format_named(path.has_extension() ? "raw" : "npy");
}

}  // namespace

void separate_name(const Files& files, InputSpec& spec) {
  split_name(spec, [&](const std::string& prefix) {
    const std::string whole = spec.path.substr(0, spec.path.find('/', prefix.size()));
    return format_by_extension(prefix) != nullptr || (!files.status(whole) && files.status(prefix));
  });
}

const Format& identify(const Files& files, InputSpec& spec) {
  separate_name(files, spec);
  const Format& format = input_format(files, spec);
  if (format.open == nullptr) {
    throw Error(ErrorKind::input, "cannot read {}: Headrace reads {}, but not {}", spec.path,
                names_of([](const Format& other) { return other.open != nullptr; }), format.title);
  }
  tidy(spec, format);
  check_keys(spec, format, format.input_keys);
  return format;
}

const Format& identify(OutputSpec& spec) {
  const Format* stated = format_named(spec.format.value_or(""));
  split_name(spec, [&](const std::string& prefix) {
    return format_by_extension(prefix) != nullptr || (stated != nullptr && stated->list != nullptr);
  });
  const Format& format = output_format(spec);
  if (!writes(format)) {
    throw Error(ErrorKind::invalid, "cannot write {}: Headrace writes {}, but not {}", spec.path,
                names_of(writes), format.title);
  }
  tidy(spec, format);
  if (format.name == "zarr") split_zarr_member(spec);
  check_keys(spec, format, format.output_keys);
  return format;
}

}  // namespace headrace
