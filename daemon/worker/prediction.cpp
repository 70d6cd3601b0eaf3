#include "daemon/worker/prediction.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "proto/report.hpp"

namespace headrace::worker {
namespace {

using proto::Json;
using StageSeconds = std::array<double, proto::kStageNames.size()>;

/// Gives the seconds that a byte takes. Compressed data is taken to shrink to a half.
class Prices {
 public:
  Prices(const Json& device, const FileRates& files) : device_(&device), files_(&files) {}

  [[nodiscard]] double of(const char* ceiling) const { return price(*device_, ceiling); }

  double of_reading(const FileUse& use) {
    const double moving =
        (use.cached * of(use, "cached_read")) + ((1 - use.cached) * of(use, "read"));
    return use.is_compressed ? std::max(moving / 2, of("decode")) : moving;
  }

  double of_writing(const FileUse& use) {
    const double moving = of(use, use.is_many_files ? "write_many" : "write");
    return use.is_compressed ? std::max(moving / 2, of("encode")) : moving;
  }

  /// A plan does not say how much of each file a pass moves, so each counts by its size.
  double mean(const std::vector<FileUse>& uses, double (Prices::*price_of)(const FileUse&)) {
    double seconds = 0;
    double bytes = 0;
    for (const FileUse& use : uses) {
      seconds += static_cast<double>(use.bytes) * (this->*price_of)(use);
      bytes += static_cast<double>(use.bytes);
    }
    return bytes > 0 ? seconds / bytes : of("memory");
  }

  std::vector<std::string> unmeasured;

 private:
  static double price(const Json& entry, const char* ceiling) {
    return 1 / entry.at(ceiling).get<double>();
  }

  double of(const FileUse& use, const char* ceiling) {
    const auto found = use.file_system ? files_->find(*use.file_system) : files_->end();
    if (found != files_->end()) return price(*found->second, ceiling);
    if (std::ranges::count(unmeasured, use.name) == 0) unmeasured.push_back(use.name);
    return of("memory");
  }

  const Json* device_;
  const FileRates* files_;
};

}  // namespace

Json predict(const PlanSummary& plan, const Json& device, const FileRates& files) {
  Prices prices(device, files);
  const double reading = prices.mean(plan.profile->inputs, &Prices::of_reading);
  const double writing = prices.mean(plan.profile->outputs, &Prices::of_writing);
  // While both directions are in use, each is slower.
  const double sharing_up = std::max(prices.of("both") - prices.of("h2d"), 0.0);
  const double sharing_down = std::max(prices.of("both") - prices.of("d2h"), 0.0);

  StageSeconds busy{};
  StageSeconds limiting{};
  double seconds = 0;
  for (const PassSummary& pass : plan.passes) {
    const auto in = static_cast<double>(pass.read_bytes);
    const auto out = static_cast<double>(pass.written_bytes);
    const StageSeconds stages{
        in * reading, (in * prices.of("h2d")) + (std::min(in, out) * sharing_up),
        pass.operations * prices.of("flops"),
        (out * prices.of("d2h")) + (std::min(in, out) * sharing_down), out * writing};
    const auto* const slowest = std::ranges::max_element(stages);
    seconds += *slowest;
    limiting.at(slowest - stages.begin()) += *slowest;
    std::ranges::transform(busy, stages, busy.begin(), std::plus());
  }

  Json stages;
  for (std::size_t i = 0; i < busy.size(); ++i) stages[proto::kStageNames.at(i)] = busy.at(i);
  return {
      {"seconds", seconds},
      {"bottleneck", proto::kStageNames.at(std::ranges::max_element(limiting) - limiting.begin())},
      {"stages", std::move(stages)},
      {"unmeasured", prices.unmeasured}};
}

}  // namespace headrace::worker
