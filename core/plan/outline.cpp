#include "core/plan/outline.hpp"

#include <fmt/ranges.h>

#include <tuple>

namespace headrace {
namespace {

class Outline {
 public:
  [[nodiscard]] const std::string& text() const { return text_; }

  void add(const Sweep& sweep) {
    note(sweep.tiling.grid, sweep.tiling.tile, sweep.tiling.order, sweep.segments);
    for (const auto& [loop, parts, unit] : sweep.divisions) note(loop, parts, unit);
    for (const Tile& tile : sweep.tiles) {
      note(name_of(tile.dtype), tile.order);
      add(tile.region);
    }
    for (const Task& task : sweep.tasks) {
      note(task.result, task.spec.chain.size());
      add(task.folded);
      if (!task.op) continue;
      const Signature& signature = task.op->signature();
      note(signature.name, signature.settings, signature.shape, signature.state_bytes);
    }
    for (const Stored* stored : sweep.storage()) {
      const Layout& layout = stored->layout;
      note(static_cast<int>(stored->kind), stored->number, name_of(layout.dtype), layout.shape,
           layout.strides, layout.offset, layout.chunks, layout.shards);
    }
  }

  void note(const auto&... values) { text_ += fmt::format("{}", std::tie(values...)); }

 private:
  void add(const Region& region) {
    for (const Span& span : region) {
      note(span.loop.has_value(), span.loop.value_or(0), span.scale, span.low, span.high, span.step,
           span.min, span.max, span.wraps, span.divisor);
    }
  }

  std::string text_;
};

}  // namespace

std::string outline_of(const Plan& plan) {
  Outline outline;
  for (const Pass& pass : plan.passes) {
    outline.note(pass.closing.size(), pass.spent);
    outline.add(pass.sweep);
    for (const Sweep& sweep : pass.closing) outline.add(sweep);
  }
  return outline.text();
}

}  // namespace headrace
