#include "core/format/many/series.hpp"

#include <utility>

#include "core/format/many/glob.hpp"
#include "core/format/many/series_array.hpp"
#include "core/format/tree.hpp"

namespace headrace {
namespace {

void drop_first(auto& list) {
  if (!list.empty()) list.erase(list.begin());
}

NewArray member_of(NewArray array) {
  drop_first(array.shape);
  drop_first(array.source_chunks);
  drop_first(array.metadata.dimension_names);
  if (array.spec.dimension_names) drop_first(*array.spec.dimension_names);
  return array;
}

class SeriesOutput final : public Output {
 public:
  SeriesOutput(FilePlan plan, Index count, std::shared_ptr<SeriesDraft> draft)
      : plan_(std::move(plan)), count_(count), draft_(std::move(draft)) {}

  [[nodiscard]] std::vector<Blueprint> blueprints() const override {
    return {{series_layout(plan_.blueprint.layout, count_), count_ * plan_.blueprint.least_bytes}};
  }
  [[nodiscard]] std::vector<std::filesystem::path> paths() const override {
    return draft_->paths();
  }
  [[nodiscard]] Target target(std::size_t /*array*/) const override { return draft_->target(); }
  [[nodiscard]] const Folder& folder() const override { return draft_->folder(); }
  [[nodiscard]] std::vector<std::string> warnings() const override { return draft_->warnings(); }
  [[nodiscard]] bool takes_many_writers() const override {
    return !stays_open(plan_.blueprint.layout, count_);
  }

  [[nodiscard]] std::optional<Fingerprint> mark(const std::string& work_id) const override {
    const std::optional<Folder> hidden = draft_->find_hidden(work_id);
    return hidden ? std::optional(Version(hidden->status(".")).identity()) : std::nullopt;
  }
  [[nodiscard]] Index bytes_held(const std::string& work_id) const override {
    const std::optional<Folder> hidden = draft_->find_hidden(work_id);
    return hidden ? bytes_held_in(*hidden) : 0;
  }

  std::vector<std::shared_ptr<Array>> create(const std::string& work_id) override {
    draft_->begin(work_id);
    array_ = std::make_shared<SeriesArray>(plan_, count_, draft_);
    return {array_};
  }
  void checkpoint() override { draft_->checkpoint(); }
  std::vector<Seal> seal() override {
    array_->finish();
    return {draft_->seal()};
  }
  void check_names() const override { draft_->check_names(); }

 private:
  FilePlan plan_;
  Index count_;
  std::shared_ptr<SeriesDraft> draft_;
  std::shared_ptr<SeriesArray> array_;
};

}  // namespace

std::unique_ptr<Output> plan_series(const Files& files, const Format& format, const NewArray& array,
                                    NamePattern pattern, bool overwrite) {
  const std::string& path = array.spec.path;
  if (format.plan_file == nullptr) {
    throw Error(ErrorKind::invalid, "{} names a series of files, which cannot be {}", path,
                format.title);
  }
  if (array.shape.empty()) {
    throw Error(ErrorKind::invalid,
                "{} names a file for each index of the first axis, but a scalar has none", path);
  }
  const Index count = array.shape.front();
  if (count > kMaxMembers) {
    throw Error(ErrorKind::invalid, "{} would be {} files, past the limit of {}", path, count,
                kMaxMembers);
  }
  FilePlan plan = format.plan_file(member_of(array));
  return std::make_unique<SeriesOutput>(
      std::move(plan), count,
      std::make_shared<SeriesDraft>(files, path, std::move(pattern), count, overwrite));
}

}  // namespace headrace
