#include "core/format/zarr/input.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/format/container.hpp"
#include "core/format/zarr/attributes.hpp"
#include "core/format/zarr/node.hpp"
#include "core/format/zarr/parse.hpp"
#include "core/format/zarr/reader.hpp"
#include "core/format/zarr/zarr.hpp"

namespace headrace::zarr {
namespace {

namespace fs = std::filesystem;

Error not_an_array(const Files& files, const InputSpec& spec) {
  const std::string name = spec.name.value_or("");
  const auto names = list_arrays(files, spec);
  if (!names) {
    return {ErrorKind::invalid, "{} is a single array, which has no name; leave out '::{}'",
            spec.path, name};
  }
  return no_such_array(spec.path, name, *names);
}

std::string codec_names(const Scheme& scheme, bool is_transposed) {
  std::vector<std::string> names{is_transposed ? "transpose" : "", scheme.codecs.names()};
  for (const Sharding& sharding : scheme.shardings) names.push_back(sharding.codecs.names());
  std::erase(names, "");
  return fmt::format("{}", fmt::join(names, ", "));
}

FileDescription description_of(const Scheme& scheme, int version, Metadata metadata) {
  const Chunking& chunking = scheme.chunking;
  const bool is_c = std::ranges::is_sorted(chunking.order);
  const bool is_fortran = !is_c && std::ranges::is_sorted(chunking.order, std::greater());
  return {.format = "zarr",
          .version = std::to_string(version),
          .dtype = chunking.encoding.dtype,
          .shape = chunking.shape,
          .order = is_fortran ? "F" : "C",
          .byte_order = chunking.encoding.byte_order == std::endian::big ? "big" : "little",
          .chunks = chunking.chunks,
          .shards = scheme.shardings.empty() ? Shape() : scheme.shardings.front().shape,
          .codec = codec_names(scheme, !is_c && !is_fortran),
          .metadata = std::move(metadata)};
}

Input open_node(const Files& files, Folder folder, const Node& node, const std::string& shown,
                const InputSpec& spec) {
  const auto& [path, status, document] = node.document;
  const Scheme scheme =
      about(path, [&node] { return parse_scheme(node.document.json, node.version); });
  const auto separate =
      node.version == 2 ? read_document(files, folder, kAttributesFile) : std::nullopt;
  const Json& attributes = separate ? separate->json : member(document, "attributes");
  Metadata metadata = about(path, [&] {
    return parse_metadata(node.document.json, attributes, node.version, scheme.chunking);
  });

  const fs::path place = folder.path();
  // By the job's own spelling, which may have a link that is made to lead elsewhere.
  std::map<fs::path, Version> documents{{shown / path.filename(), Version(status)}};
  if (separate) documents[fs::path(shown) / kAttributesFile] = Version(separate->status);
  // The chunks of an array that is removed or replaced would look merely missing.
  const auto check_documents = [&files, documents, shown] {
    Version all;
    for (const auto& [file, version] : documents) {
      Version(files.status(file)).check_against(version, shown);
      all.include(file.filename().native(), version);
    }
    return all.fingerprint();
  };
  const auto reader =
      std::make_shared<Reader>(files, std::move(folder), scheme, shown, spec.missing);
  return {.array = reader->array(),
          .description = description_of(scheme, node.version, std::move(metadata)),
          .folders = {place},
          .conclude =
              [reader, check_documents] {
                check_documents();
                reader->watch().check_unchanged();
                return reader->warnings();
              },
          .fingerprint =
              [reader, check_documents] {
                return fingerprint_of({check_documents(), reader->watch().fingerprint()});
              },
          .review = [reader] { reader->review(); }};
}

}  // namespace

Input open_array(const Files& files, const InputSpec& spec) {
  fs::path path = spec.path;
  if (spec.name) path /= fs::path(*spec.name).relative_path();
  const std::optional<FileStatus> status = files.status(path);
  if (status && S_ISDIR(status->st_mode)) {
    Folder folder = files.open_folder(path);
    const std::optional<Node> node = read_node(files, folder);
    if (node && node->is_array) return open_node(files, std::move(folder), *node, path, spec);
  }
  throw not_an_array(files, spec);
}

std::optional<std::vector<std::string>> list_arrays(const Files& files, const InputSpec& spec) {
  const Folder folder = files.open_folder(spec.path);
  const std::optional<Node> node = read_node(files, folder);
  if (node && node->is_array) return std::nullopt;
  std::vector<std::string> names;
  if (node || zarr_store_of(spec.path)) names = arrays_below(files, folder);
  if (node || !names.empty()) return names;
  throw Error(ErrorKind::input,
              "cannot read {}: it is a folder, and without {}, {} or {} it is not Zarr. A pattern "
              "such as FOLDER/*.npy joins the files in one",
              spec.path, kNodeFile, kArrayFile, kGroupFile);
}

}  // namespace headrace::zarr
