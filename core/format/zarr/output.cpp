#include "core/format/zarr/output.hpp"

#include <algorithm>
#include <utility>

#include "core/format/draft.hpp"
#include "core/format/tree.hpp"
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

  [[nodiscard]] std::vector<std::filesystem::path> paths() const override {
    std::vector<std::filesystem::path> all;
    all.reserve(members_.size());
    for (const Member& member : members_) all.push_back(member.site.target());
    return all;
  }

  [[nodiscard]] Target target(std::size_t array) const override {
    return {members_[array].site.target()};
  }
  [[nodiscard]] const Folder& folder() const override { return *folder_; }
  [[nodiscard]] bool takes_many_writers() const override { return true; }

  [[nodiscard]] std::optional<Fingerprint> mark(const std::string& work_id) const override {
    Fingerprint all = 0;
    for (const Member& member : members_) {
      const std::optional<Folder> draft = member.site.draft(work_id);
      if (!draft) return std::nullopt;
      all = fingerprint_of({all, Version(draft->status(".")).identity()});
    }
    return all;
  }

  [[nodiscard]] Index bytes_held(const std::string& work_id) const override {
    Index bytes = 0;
    for (const Member& member : members_) {
      if (const auto draft = member.site.draft(work_id)) bytes += bytes_held_in(*draft);
    }
    return bytes;
  }

  std::vector<std::shared_ptr<Array>> create(const std::string& work_id) override {
    work_id_ = work_id;
    was_begun_ = mark(work_id).has_value();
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

  void checkpoint() override {
    for (const Member& member : members_) {
      member.site.sync(work_id_, member.design.scheme.file_count());
    }
  }

  std::vector<Seal> seal() override {
    checkpoint();
    std::vector<Seal> seals;
    for (const Member& member : members_) {
      member.writer->check_complete();
      const std::optional<Folder> draft = member.site.draft(work_id_);
      if (!draft) throw draft_is_lost(member.site.path());
      if (was_begun_) check_has_all_files(member, *draft);
      seals.push_back({.own = identity_of(*draft), .replaces = overwrite_});
    }
    return seals;
  }

  void check_names() const override {
    for (const Member& member : members_) member.site.check(member.version, overwrite_);
  }

 private:
  struct Member {
    Site site;
    int version;
    Design design;
    std::shared_ptr<Writer> writer;
  };

  /// Whatever cleans up old files may have taken some, and they would read as the fill value.
  static void check_has_all_files(const Member& member, const Folder& draft) {
    Index missing = member.design.scheme.file_count() + std::ssize(member.design.documents);
    for_each_file(draft, [&](const FileStatus& /*file*/) { --missing; });
    if (missing <= 0) return;
    throw Error(ErrorKind::output, "{} was not written whole: it lacks {} of its files",
                member.site.path().string(), missing);
  }

  const Files* files_;
  bool overwrite_;
  std::vector<Member> members_;
  std::optional<Folder> folder_;
  std::string work_id_;
  bool was_begun_ = false;  // by another process
};

}  // namespace

std::unique_ptr<Output> plan_arrays(const Files& files, std::vector<NewArray> arrays,
                                    bool overwrite) {
  return std::make_unique<StoreOutput>(files, std::move(arrays), overwrite);
}

const Publisher kPublisher{
    .finds = [](const Files& files, const OutputSpec& spec, const std::string& work_id,
                const Seal& seal) { return Site(files, spec).finds(work_id, seal); },
    .publish = [](const Files& files, const OutputSpec& spec, const std::string& work_id,
                  const Seal& seal) { Site(files, spec).publish(work_id, seal); },
    .discard = [](const Files& files, const OutputSpec& spec,
                  const std::string& work_id) { Site(files, spec).discard(work_id); }};

}  // namespace headrace::zarr
