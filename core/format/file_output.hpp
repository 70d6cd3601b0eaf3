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
  [[nodiscard]] std::vector<std::filesystem::path> paths() const override {
    return {draft_.target()};
  }
  [[nodiscard]] Target target(std::size_t /*array*/) const override { return {draft_.target()}; }
  [[nodiscard]] const Folder& folder() const override { return draft_.folder(); }
  [[nodiscard]] bool takes_many_writers() const override { return is_flat(); }

  [[nodiscard]] std::optional<Fingerprint> mark(const std::string& work_id) const override {
    return draft_.mark(work_id, is_flat() ? plan_.blueprint.least_bytes : 0);
  }
  [[nodiscard]] Index bytes_held(const std::string& work_id) const override {
    return draft_.bytes_held(work_id);
  }

  std::vector<std::shared_ptr<Array>> create(const std::string& work_id) override {
    const std::shared_ptr<File> file = draft_.create(work_id);
    writer_ = plan_.start(file, is_flat() ? nullptr : draft_.keep_ledger());
    return {writer_.array};
  }
  void checkpoint() override { draft_.checkpoint(); }
  std::vector<Seal> seal() override {
    if (writer_.finish) writer_.finish();
    writer_.finish = nullptr;
    return {draft_.seal()};
  }
  void check_names() const override { draft_.check_name(); }

 private:
  [[nodiscard]] bool is_flat() const { return plan_.blueprint.layout.is_flat(); }

  FilePlan plan_;
  Draft draft_;
  FileWriter writer_;
};

}  // namespace headrace
