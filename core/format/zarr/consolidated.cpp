#include "core/format/zarr/consolidated.hpp"

#include "core/format/draft.hpp"

namespace headrace::zarr {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInline = "consolidated_metadata";

const char* file_of_copy(int version) { return version == 2 ? kConsolidatedFile : kNodeFile; }

/// The file that holds the copy, if there is one.
std::optional<Document> read_consolidated(const Files& files, const Folder& group, int version) {
  auto document = read_document(files, group, file_of_copy(version));
  if (!document) return std::nullopt;
  const Json& copy = version == 2 ? document->json : member(document->json, kInline);
  if (copy.is_null()) return std::nullopt;
  if (!member(copy, "metadata").is_object()) {
    throw Error(ErrorKind::input, "cannot read {}: its consolidated metadata lacks 'metadata'",
                document->path.string());
  }
  return document;
}

std::string key_of(const fs::path& node, const std::string& file, int version) {
  return version == 2 ? node / file : node;
}

/// Gives the files of metadata that a node has, by their keys in the copy.
Documents documents_of(const Files& files, const fs::path& group, const fs::path& node,
                       int version) {
  const Folder folder = files.open_folder(group / node);
  Documents documents;
  for (const char* name : version == 2 ? std::vector{kArrayFile, kGroupFile, kAttributesFile}
                                       : std::vector{kNodeFile}) {
    std::optional<Document> document = read_document(files, folder, name);
    if (document) documents[key_of(node, name, version)] = std::move(document->json);
  }
  return documents;
}

void replace(const Files& files, const Document& document, const std::string& work_id) {
  Draft draft(files, document.path, true);
  const std::shared_ptr<File> file = draft.create(work_id);
  file->clear();
  write_document(*file, document.json);
  draft.publish(draft.seal());
}

}  // namespace

void check_consolidated(const Files& files, const fs::path& group, int version) {
  const Folder folder = files.open_folder(group);
  if (const auto document = read_consolidated(files, folder, version)) {
    folder.check_room(document->status.st_size, document->path);
  }
}

void update_consolidated(const Files& files, const fs::path& group, int version,
                         const fs::path& array, const std::string& work_id) {
  const Folder folder = files.open_folder(group);
  const Descriptor lock = folder.lock();
  std::optional<Document> document = read_consolidated(files, folder, version);
  if (!document) return;
  Json& entries = (version == 2 ? document->json : document->json[kInline])["metadata"];
  const fs::path path = array.lexically_relative(group);
  for (auto& [key, json] : documents_of(files, group, path, version))
    entries[key] = std::move(json);
  for (fs::path between = path.parent_path(); !between.empty(); between = between.parent_path()) {
    for (auto& [key, json] : documents_of(files, group, between, version)) {
      // The list is flat: what lies below a group has entries of its own.
      if (version == 3) {
        json[kInline] = {
            {"kind", "inline"}, {"must_understand", false}, {"metadata", Json::object()}};
      }
      entries.emplace(key, std::move(json));
    }
  }
  replace(files, *document, work_id);
}

void discard_consolidated(const Files& files, const fs::path& group, int version,
                          const std::string& work_id) {
  kDraftPublisher.discard(files, {group / file_of_copy(version)}, work_id);
}

}  // namespace headrace::zarr
