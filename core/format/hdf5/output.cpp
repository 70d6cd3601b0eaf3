#include "core/format/hdf5/output.hpp"

#include <sys/file.h>
#include <unistd.h>

#include <mutex>
#include <optional>

#include "core/format/draft.hpp"
#include "core/format/hdf5/trail.hpp"
#include "core/format/hdf5/writer.hpp"

namespace headrace::hdf5 {
namespace {

void copy_whole(const File& from, const File& to) {
  off_t read = 0;
  off_t written = 0;
  while (read < from.size()) {
    const ssize_t copied = ::copy_file_range(from.descriptor(), &read, to.descriptor(), &written,
                                             from.size() - read, 0);
    if (copied < 0) throw file_error(ErrorKind::output, "copy", from.path());
    if (copied == 0)
      throw Error(ErrorKind::output, "{} changed while the job ran", from.path().string());
  }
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
  [[nodiscard]] std::vector<std::filesystem::path> targets() const override {
    if (!effect_.keeps_anything) return {draft_.target()};
    std::vector targets{draft_.target() / "its new arrays"};
    for (const Variable& variable : variables_) {
      targets.push_back(place_of(draft_.target(), variable.name));
    }
    return targets;
  }

  [[nodiscard]] const Folder& folder() const override { return draft_.folder(); }

  std::vector<std::shared_ptr<Array>> create(const std::string& work_id) override {
    file_ = draft_.create(work_id);
    if (kept_bytes() > 0) {
      copy_whole(*existing_, *file_);
      check_names();
    }
    return writer_.emplace(file_, kept_bytes(), variables_).arrays();
  }

  void seal() override {
    writer_->finish();
    file_->sync();
  }

  void check_names() const override {
    const std::optional<FileStatus> now = folder().status(draft_.target().filename());
    if (!now && kept_bytes() == 0) return;
    if (!now || !existing_ || Version(*now) != Version(existing_->status())) {
      throw Error(ErrorKind::output,
                  "cannot write {}: it changed while the job ran, and that change would be lost",
                  path_);
    }
    check_no_writer(*existing_);
  }

  void publish() override {
    static std::mutex publishing;  // or two jobs could both find the file unchanged
    const std::scoped_lock lock(publishing);
    check_names();
    draft_.publish();
  }

 private:
  [[nodiscard]] Index kept_bytes() const { return effect_.keeps_anything ? existing_->size() : 0; }

  std::string path_;
  std::vector<Variable> variables_;
  Draft draft_;
  std::shared_ptr<File> existing_;
  Effect effect_;
  std::shared_ptr<File> file_;
  std::optional<Writer> writer_;
};

}  // namespace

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
          .start = [variables](const std::shared_ptr<File>& file) {
            const auto writer = std::make_shared<Writer>(file, 0, variables);
            if (variables.front().is_flat()) writer->finish();
            return FileWriter{writer->arrays().front(), [writer] { writer->finish(); }};
          }};
}

}  // namespace headrace::hdf5
