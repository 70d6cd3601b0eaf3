#include "core/format/hdf5/output.hpp"

#include <sys/file.h>

#include <mutex>
#include <optional>

#include "core/format/draft.hpp"
#include "core/format/hdf5/trail.hpp"
#include "core/format/hdf5/writer.hpp"

namespace headrace::hdf5 {
namespace {

Error change_would_be_lost(const std::string& path) {
  return {ErrorKind::output,
          "cannot write {}: it changed while the job ran, and that change would be lost", path};
}

/// libhdf5 holds such a lock on a file that it writes, and what it wrote later would be lost.
void check_no_writer(const File& file) {
  if (::flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(ErrorKind::output, "cannot write {}: another program has it open for writing",
                file.path().string());
  }
  ::flock(file.descriptor(), LOCK_UN);
}

class ContainerOutput final : public Output {
 public:
  ContainerOutput(const Files& files, const OutputSpec& spec, std::vector<Variable> variables,
                  bool overwrite)
      : path_(spec.path), variables_(std::move(variables)), draft_(files, path_, true) {
    const std::string name = draft_.target().filename();
    if (folder().status(name)) existing_ = folder().open(name, path_);
    const bool is_container = existing_ && has_signature(*existing_);
    if (existing_ && !is_container) check_not_predecessor(*existing_, ErrorKind::output);
    if (existing_ && !overwrite && !(is_container && spec.name)) throw already_exists(path_);
    if (is_container) check_no_writer(*existing_);
    effect_ = rehearse(path_, is_container ? existing_ : nullptr, variables_);
    if (!overwrite && !effect_.replaced.empty()) throw already_exists(effect_.replaced.front());
    if (!existing_) draft_ = Draft(files, path_, false);
  }

  [[nodiscard]] std::vector<Blueprint> blueprints() const override {
    std::vector<Blueprint> blueprints;
    blueprints.reserve(variables_.size());
    for (const Variable& variable : variables_) blueprints.push_back(variable.blueprint());
    // What replaces an array may take its space.
    Index& least = blueprints.front().least_bytes;
    least = effect_.replaced.empty() ? least + kept_bytes() : std::max(least, kept_bytes());
    return blueprints;
  }

  /// The job may read the arrays that stay. The mark keeps a second Output from the same file.
  [[nodiscard]] std::vector<std::filesystem::path> paths() const override {
    if (!effect_.keeps_anything) return {draft_.target()};
    std::vector paths{draft_.target() / "its new arrays"};
    for (const Variable& variable : variables_) {
      paths.push_back(place_of(draft_.target(), variable.name));
    }
    return paths;
  }

  [[nodiscard]] Target target(std::size_t /*array*/) const override { return {draft_.target()}; }
  [[nodiscard]] const Folder& folder() const override { return draft_.folder(); }
  [[nodiscard]] bool takes_many_writers() const override { return false; }

  [[nodiscard]] std::optional<Fingerprint> mark(const std::string& work_id) const override {
    Index flat_bytes = 0;
    for (const Variable& variable : variables_) {
      if (variable.is_flat()) flat_bytes += variable.blueprint().least_bytes;
    }
    const std::optional<Fingerprint> own = draft_.mark(work_id, flat_bytes);
    return own ? std::optional(fingerprint_of({*own, base().identity()})) : std::nullopt;
  }
  [[nodiscard]] Index bytes_held(const std::string& work_id) const override {
    return draft_.bytes_held(work_id);
  }

  std::vector<std::shared_ptr<Array>> create(const std::string& work_id) override {
    const std::shared_ptr<File> file = draft_.create(work_id);
    writer_.emplace(file, effect_.keeps_anything ? existing_ : nullptr, variables_,
                    draft_.keep_ledger());
    if (effect_.keeps_anything) check_names();
    return writer_->arrays();
  }

  void checkpoint() override { draft_.checkpoint(); }

  std::vector<Seal> seal() override {
    writer_->finish();
    Seal seal = draft_.seal();
    seal.base = base().identity();
    return {variables_.size(), seal};
  }

  void check_names() const override {
    const std::optional<FileStatus> now = folder().status(draft_.target().filename());
    if (!now && kept_bytes() == 0) return;
    if (!Version(now).has_data_of(base())) throw change_would_be_lost(path_);
    check_no_writer(*existing_);
  }

 private:
  [[nodiscard]] Index kept_bytes() const { return effect_.keeps_anything ? existing_->size() : 0; }
  [[nodiscard]] Version base() const {
    return existing_ ? Version(existing_->status()) : Version();
  }

  std::string path_;
  std::vector<Variable> variables_;
  Draft draft_;
  std::shared_ptr<File> existing_;
  Effect effect_;
  std::optional<Writer> writer_;
};

void publish(const Files& files, const OutputSpec& spec, const std::string& work_id,
             const Seal& seal) {
  static std::mutex publishing;  // or two jobs could both find the file unchanged
  const std::scoped_lock lock(publishing);
  const auto [folder, name] = files.locate_output(spec.path);
  const std::optional<FileStatus> now = folder.status(name);
  if (const Fingerprint found = Version(now).identity(); now && found != seal.own) {
    if (found != seal.base) throw change_would_be_lost(spec.path);
    check_no_writer(*folder.open(name, spec.path));
  }
  kDraftPublisher.publish(files, spec, work_id, seal);
}

}  // namespace

const Publisher kPublisher{kDraftPublisher.finds, publish, kDraftPublisher.discard};

std::unique_ptr<Output> plan_container(const Files& files, const std::vector<NewArray>& arrays,
                                       bool overwrite, Dialect dialect) {
  std::vector<Variable> variables;
  variables.reserve(arrays.size());
  for (const NewArray& array : arrays) variables.emplace_back(array, dialect);
  return std::make_unique<ContainerOutput>(files, arrays.front().spec, std::move(variables),
                                           overwrite);
}

FilePlan plan_single(const NewArray& array, Dialect dialect) {
  const std::vector<Variable> variables{{array, dialect}};
  rehearse(array.spec.path, nullptr, variables);
  return {.blueprint = variables.front().blueprint(),
          .start = [variables](const std::shared_ptr<File>& file,
                               const std::shared_ptr<Ledger>& ledger) {
            const auto writer = std::make_shared<Writer>(file, nullptr, variables, ledger);
            if (variables.front().is_flat()) writer->finish();
            return FileWriter{writer->arrays().front(), [writer] { writer->finish(); }};
          }};
}

}  // namespace headrace::hdf5
