#pragma once

#include <memory>

#include "core/format/draft.hpp"
#include "core/format/format.hpp"

namespace headrace {

/// One array in one file.
class FileOutput final : public Output {
 public:
  FileOutput(FilePlan plan, Draft draft) : plan_(std::move(plan)), draft_(std::move(draft)) {}

  [[nodiscard]] std::vector<Blueprint> blueprints() const override { return {plan_.blueprint}; }
  [[nodiscard]] std::vector<std::filesystem::path> targets() const override {
    return {draft_.target()};
  }
  [[nodiscard]] const Folder& folder() const override { return draft_.folder(); }

  std::vector<std::shared_ptr<Array>> create(const std::string& work_id) override {
    file_ = draft_.create(work_id);
    writer_ = plan_.start(file_);
    return {writer_.array};
  }
  void seal() override {
    if (const auto finish = std::exchange(writer_.finish, nullptr)) finish();
    file_->sync();
  }
  void check_names() const override { draft_.check_name(); }
  void publish() override { draft_.publish(); }

 private:
  FilePlan plan_;
  Draft draft_;
  std::shared_ptr<File> file_;
  FileWriter writer_;
};

}  // namespace headrace
