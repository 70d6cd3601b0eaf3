#include "core/format/zarr/node.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace headrace::zarr {
namespace {

Node node_of(Document document, int version, bool is_array) {
  about(document.path, [&] {
    const Json& stated = required(document.json, "zarr_format");
    if (stated != version) throw bad_value("zarr_format", stated, std::to_string(version));
    if (version == 2) return;
    const std::string type = text_in(document.json, "node_type");
    is_array = type == "array";
    if (!is_array && type != "group") throw bad_value("node_type", type, "array or group");
  });
  return {version, is_array, std::move(document)};
}

/// Folders without metadata count as groups, since TensorStore writes none for them.
class Search {
 public:
  Search(const Files& files, const Folder& root) : files_(&files), root_(&root) {}

  void visit(const Folder& group, const std::string& prefix) {
    if (std::ranges::count(prefix, '/') > kMostLevels || ++visited_ > kMostFolders) {
      throw Error(ErrorKind::input,
                  "cannot list {}: its groups pass the limit of {} levels or {} in all",
                  root_->path().string(), kMostLevels, kMostFolders);
    }
    std::vector<std::string> names = group.names();
    std::ranges::sort(names);
    for (const std::string& name : names) {
      if (const auto below = look_at(group, name, prefix + name))
        visit(*below, prefix + name + '/');
    }
  }

  std::vector<std::string> arrays;

 private:
  static constexpr Index kMostLevels = 64;
  static constexpr Index kMostFolders = 100'000;

  /// Gives the folder if it is a group to be searched.
  std::optional<Folder> look_at(const Folder& group, const std::string& name,
                                const std::string& path) {
    const mode_t type = group.status(name).value_or(FileStatus{}).st_mode;
    if (name.starts_with('.') || name == kNodeFile || S_ISREG(type)) return std::nullopt;
    try {
      const std::optional<FileStatus> status = files_->status(group.path() / name);
      if (!status || !S_ISDIR(status->st_mode)) return std::nullopt;
      Folder folder = files_->open_folder(group.path() / name);
      const std::optional<Node> node = read_node(*files_, folder);
      if (!node || !node->is_array) {
        // A link may lead back up.
        const bool is_new = folder.path() != root_->path() && seen_.insert(id_of(*status)).second;
        return is_new ? std::optional(std::move(folder)) : std::nullopt;
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): opening it will say what is wrong.
    }
    arrays.push_back(path);
    return std::nullopt;
  }

  const Files* files_;
  const Folder* root_;
  std::set<FileId> seen_;
  Index visited_ = 0;
};

}  // namespace

std::optional<Document> read_document(const Files& files, const Folder& folder, const char* name) {
  const std::shared_ptr<File> file = files.find(folder, name);
  if (!file) return std::nullopt;
  if (file->size() > kMaxDocumentBytes) {
    throw Error(ErrorKind::input, "cannot read {}: it has {} bytes, past the limit of {}",
                file->path().string(), file->size(), size_flag(kMaxDocumentBytes));
  }
  const std::string text = file->read(0, file->size());
  return about(file->path(), [&] {
    Document document{file->path(), file->status(), parse_json(text)};
    if (!document.json.is_object()) throw Error(ErrorKind::input, "it is not a JSON object");
    return document;
  });
}

Documents::value_type group_document(int version) {
  if (version == 2) return {kGroupFile, {{"zarr_format", 2}}};
  return {kNodeFile, {{"zarr_format", 3}, {"node_type", "group"}, {"attributes", Json::object()}}};
}

void write_document(const File& file, const Json& json) { file.write(0, to_text(json, 2) + '\n'); }

std::optional<Node> read_node(const Files& files, const Folder& folder) {
  if (auto found = read_document(files, folder, kNodeFile))
    return node_of(std::move(*found), 3, {});
  for (const char* name : {kArrayFile, kGroupFile}) {
    auto found = read_document(files, folder, name);
    if (found) return node_of(std::move(*found), 2, name == kArrayFile);
  }
  return std::nullopt;
}

std::vector<std::string> arrays_below(const Files& files, const Folder& group) {
  Search search(files, group);
  search.visit(group, "");
  return std::move(search.arrays);
}

}  // namespace headrace::zarr
