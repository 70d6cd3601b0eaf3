#include "core/format/zarr/consolidated.hpp"

#include "core/format/draft.hpp"

namespace headrace::zarr {
namespace {

namespace fs = std::filesystem;

constexpr const char* kInline = "consolidated_metadata";

/// The file that holds the copy, if there is one.
std::optional<Document> read_consolidated(const Files& files, const Folder& group, int version) {
  auto document = read_document(files, group, version == 2 ? kConsolidatedFile : kNodeFile);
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

void add_group(const Files& files, const fs::path& group, const fs::path& between, int version,
               Json& entries) {
  const Folder folder = files.open_folder(group / between);
  for (const char* name :
       version == 2 ? std::vector{kGroupFile, kAttributesFile} : std::vector{kNodeFile}) {
    std::optional<Document> document = read_document(files, folder, name);
    if (!document) continue;
    // The list is flat: what lies below a group has entries of its own.
    if (version == 3) {
      document->json[kInline] = {
          {"kind", "inline"}, {"must_understand", false}, {"metadata", Json::object()}};
    }
    entries.emplace(key_of(between, name, version), std::move(document->json));
  }
}

void replace(const Files& files, const Document& document, const std::string& work_id) {
  try {
    Draft draft(files, document.path, true);
    const std::shared_ptr<File> file = draft.create(work_id);
    file->clear();
    write_document(*file, document.json);
    file->sync();
    draft.publish();
  } catch (const Error&) {
    discard_draft(files, document.path, work_id);
    throw;
  }
}

}  // namespace

void check_consolidated(const Files& files, const fs::path& group, int version) {
  const Folder folder = files.open_folder(group);
  if (const auto document = read_consolidated(files, folder, version)) {
    folder.check_room(document->status.st_size, document->path);
  }
}

void update_consolidated(const Files& files, const fs::path& group, int version,
                         const fs::path& array, const Documents& documents,
                         const std::string& work_id) {
  const Folder folder = files.open_folder(group);
  const Descriptor lock = folder.lock();
  std::optional<Document> document = read_consolidated(files, folder, version);
  if (!document) return;
  Json& entries = (version == 2 ? document->json : document->json[kInline])["metadata"];
  const fs::path path = array.lexically_relative(group);
  for (const auto& [file, json] : documents) entries[key_of(path, file, version)] = json;
  for (fs::path between = path.parent_path(); !between.empty(); between = between.parent_path()) {
    add_group(files, group, between, version, entries);
  }
  replace(files, *document, work_id);
}

}  // namespace headrace::zarr
