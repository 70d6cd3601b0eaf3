#include "core/format/zarr/output.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "core/format/zarr/design.hpp"
#include "core/format/zarr/site.hpp"
#include "core/format/zarr/writer.hpp"

namespace headrace::zarr {
namespace {

/// What any of a store's outputs states holds for all, since they may share a new group.
std::optional<int> stated_version(const std::vector<NewArray>& arrays) {
  std::optional<int> version;
  for (const NewArray& array : arrays) {
    const std::optional<Index>& stated = array.spec.zarr_format;
    if (!stated) continue;
    if (stated != 2 && stated != 3) {
      throw Error(ErrorKind::invalid, "{}: zarr_format is 2 or 3, not {}", array.spec.path,
                  *stated);
    }
    if (version && version != stated) {
      throw Error(ErrorKind::invalid, "{}: the outputs in one store need the same zarr_format",
                  array.spec.path);
    }
    version = stated;
  }
  return version;
}

/// A sync of the whole file system also waits for what every other program has written.
constexpr Index kMostSyncedSingly = 32;

void sync_each(const Folder& folder) {
  for (const std::string& name : folder.names()) {
    if (const std::optional<Folder> inner = folder.enter(name)) {
      sync_each(*inner);
    } else {
      folder.open(name, folder.path() / name)->sync();
    }
  }
  folder.sync();
}

class StoreOutput final : public Output {
 public:
  StoreOutput(const Files& files, std::vector<NewArray> arrays, bool overwrite)
      : files_(&files), overwrite_(overwrite) {
    const std::optional<int> stated = stated_version(arrays);
    for (NewArray& array : arrays) {
      Site site(files, array.spec);
      const int version = stated.value_or(site.group_version().value_or(3));
      site.check(version, overwrite);
      array.spec.path = site.path();
      Design design = design_of(array, version, site.is_in_group());
      members_.push_back({std::move(site), version, std::move(design)});
    }
    folder_ = members_.front().site.nearest_folder();
  }

  [[nodiscard]] std::vector<Blueprint> blueprints() const override {
    std::vector<Blueprint> all;
    for (const Member& member : members_) {
      const Layout layout = Writer::layout_of(member.design.scheme);
      all.push_back({layout, member.design.scheme.codecs.empty() ? layout.bytes() : 0});
    }
    return all;
  }

  [[nodiscard]] std::vector<std::filesystem::path> targets() const override {
    std::vector<std::filesystem::path> all;
    all.reserve(members_.size());
    for (const Member& member : members_) all.push_back(member.site.target());
    return all;
  }

  [[nodiscard]] const Folder& folder() const override { return *folder_; }

  std::vector<std::shared_ptr<Array>> create(const std::string& work_id) override {
    work_id_ = work_id;
    std::vector<std::shared_ptr<Array>> arrays;
    for (auto& [site, version, design, writer] : members_) {
      Folder folder = site.create(work_id, version);
      for (const auto& [name, json] : design.documents) {
        write_document(*folder.create(name, DEFFILEMODE, site.path() / name), json);
      }
      writer = std::make_shared<Writer>(*files_, std::move(folder), design.scheme, site.path());
      arrays.push_back(writer->array());
    }
    return arrays;
  }

  void seal() override {
    std::set<dev_t> synced;
    for (const Member& member : members_) {
      member.writer->check_complete();
      const Folder folder = member.site.hidden_folder(work_id_);
      if (member.design.scheme.file_count() <= kMostSyncedSingly) {
        sync_each(folder);
      } else if (synced.insert(folder.file_system()).second) {
        folder.sync_file_system();
      }
    }
  }

  void check_names() const override {
    for (const Member& member : members_) member.site.check(member.version, overwrite_);
  }

  void publish() override {
    for (const Member& member : members_) {
      member.site.publish(work_id_, member.version, member.design.documents, overwrite_);
    }
  }

 private:
  struct Member {
    Site site;
    int version;
    Design design;
    std::shared_ptr<Writer> writer;
  };

  const Files* files_;
  bool overwrite_;
  std::vector<Member> members_;
  std::optional<Folder> folder_;
  std::string work_id_;
};

}  // namespace

std::unique_ptr<Output> plan_arrays(const Files& files, std::vector<NewArray> arrays,
                                    bool overwrite) {
  return std::make_unique<StoreOutput>(files, std::move(arrays), overwrite);
}

void discard_array(const Files& files, const OutputSpec& spec, const std::string& work_id) {
  Site(files, spec).discard(work_id);
}

}  // namespace headrace::zarr
