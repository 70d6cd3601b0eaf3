#include "core/engine/sealed_work.hpp"

#include <mutex>
#include <numeric>
#include <utility>

namespace headrace {
namespace {

class SealedWork final : public Work {
 public:
  SealedWork(Receipt receipt, std::function<void()> publish)
      : receipt_(std::move(receipt)), publish_(std::move(publish)) {
    PlanSummary& plan = receipt_.plan;
    plan.resume.pass = plan.passes.size() - 1;
    plan.resume.segments.resize(plan.passes.back().segments);
    std::iota(plan.resume.segments.begin(), plan.resume.segments.end(), 0);
    for (const PassSummary& pass : plan.passes) plan.resume.tiles += pass.tiles;
  }

  [[nodiscard]] const PlanSummary& summary() const override { return receipt_.plan; }
  void run(std::size_t /*pass*/, const std::vector<Index>& /*segments*/) override {}
  Conclusion finish(std::size_t pass) override {
    if (pass != receipt_.plan.resume.pass) return {};
    const std::scoped_lock lock(publishing_);
    publish_();
    return receipt_.conclusion;
  }
  void cancel() override {}
  bool checkpoint() override { return true; }
  [[nodiscard]] JobUsage usage() const override { return {}; }

 private:
  Receipt receipt_;
  std::function<void()> publish_;
  std::mutex publishing_;
};

}  // namespace

std::shared_ptr<Work> sealed_work(Receipt receipt, std::function<void()> publish) {
  return std::make_shared<SealedWork>(std::move(receipt), std::move(publish));
}

}  // namespace headrace
