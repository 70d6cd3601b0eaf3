#include "core/plan/unfit.hpp"

#include <algorithm>
#include <string>

#include "core/base/error.hpp"

namespace headrace {
namespace {

/// Names the operator that needs the most elements of an input in one piece, if any needs many.
std::string whole_need(const Sweep& sweep) {
  std::string need;
  Index most = 1;
  for (const Task& task : sweep.tasks) {
    if (!task.op || task.op->signature().intake == Intake::chain) continue;
    const Signature& signature = task.op->signature();
    for (std::size_t input = 0; input < signature.rules.size(); ++input) {
      Shape whole;
      for (Axis axis = 0; axis < signature.rules[input].size(); ++axis) {
        const AxisRule& rule = signature.rules[input][axis];
        const bool follows_whole = rule.kind == AxisRule::Kind::follow &&
                                   std::ranges::count(signature.whole_axes, rule.axis) > 0;
        if (rule.kind != AxisRule::Kind::whole && !follows_whole) continue;
        whole.push_back(task.spec.largest.inputs[input][axis]);
      }
      if (volume(whole) <= most) continue;
      most = volume(whole);
      need =
          whole.size() == 1
              ? fmt::format(": {}() needs a whole line of {} elements", signature.name, most)
              : fmt::format(": {}() needs a whole block of {}", signature.name, to_string(whole));
      need += " on the device at once";
    }
  }
  return need;
}

}  // namespace

void refuse_unfit(const std::vector<std::shared_ptr<const Sweep>>& sweeps, const Limits& limits) {
  const Sweep* largest = sweeps.front().get();
  for (const auto& sweep : sweeps) {
    if (!sweep) throw Error(ErrorKind::invalid, "one step would take too many different tiles");
    if (sweep->estimate.largest_box > kMaxTileElements) {
      throw Error(ErrorKind::invalid,
                  "one step would be past the limit of 2^30 elements in a tile{}",
                  whole_need(*sweep));
    }
    if (sweep->estimate.device_bytes > largest->estimate.device_bytes) largest = sweep.get();
  }
  Index needed = largest->estimate.device_bytes;
  if (limits.shared) needed += ceil_div(needed, Limits::kShares - 1);
  throw Error(ErrorKind::budget, "--device-memory {} is too small for this job{}; {} would do",
              size_flag(limits.device_budget), whole_need(*largest), size_flag(needed));
}

}  // namespace headrace
