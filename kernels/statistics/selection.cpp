#include "kernels/statistics/selection.hpp"

#include <algorithm>

#include "core/expr/promotion.hpp"
#include "kernels/reduce/reduce.hpp"
#include "kernels/scalar/convert.hpp"
#include "kernels/shape/concatenate.hpp"
#include "kernels/sort/gather.hpp"
#include "kernels/sort/keys.hpp"
#include "kernels/sort/sort.hpp"
#include "kernels/statistics/pursuit.hpp"
#include "kernels/statistics/tally.hpp"

namespace headrace {
namespace {

/// The fewest digits whose counts stay a small part of the line, and of a small device.
std::vector<KeyDigit> digits_for(DType dtype, Index length, Index sought) {
  constexpr Index kLongestSorted = 128 * kKiB;
  constexpr Index kModestTable = 512 * kKiB;
  constexpr Index kWidest = 16;
  constexpr Index kNarrowest = 8;
  const Index line_bytes = length * size_of(dtype);
  if (is_complex(dtype) || sought == 0 || line_bytes <= kLongestSorted) return {};

  const Index room = std::max(std::min(line_bytes / 8, kModestTable), line_bytes / 256);
  const Index bits = 8 * size_of(dtype);
  for (Index count = ceil_div(bits, kWidest); count <= bits / kNarrowest; ++count) {
    const Index tables = count == 1 ? 1 : sought;
    if (tables * Index{sizeof(Int64)} << ceil_div(bits, count) > room) continue;
    std::vector<KeyDigit> digits;
    for (Index shift = bits, left = count; left > 0; --left) {
      const Index width = ceil_div(shift, left);
      shift -= width;
      digits.push_back({key_code(dtype), static_cast<UInt32>(shift), static_cast<UInt32>(width)});
    }
    return digits;
  }
  return {};
}

}  // namespace

Selection::Selection(const Context& context, Lines lines, Index sought)
    : context_(&context),
      lines_(std::move(lines)),
      digits_(digits_for(lines_.array->dtype, lines_.length(), sought)) {}

const Node* Selection::numbers() const {
  Graph& graph = context_->graph;
  const Node* length = to_array(graph, lines_.length());
  if (!is_inexact(lines_.array->dtype)) return length;
  const Node* nans = nullptr;
  if (digits_.empty()) {
    AxisOrder axes = c_order(lines_.axes.end);
    axes.erase(axes.begin(), axes.begin() + lines_.axes.first);
    const Node* flags = cast(graph, context_->numpy("isnan", {lines_.array}), DType::int64);
    nans = reduce(graph, flags, {Fold::sum, axes}, DType::int64);
  } else {
    const Node* counts = count_digits(graph, lines_, digits_.front(), nullptr);
    nans = slice_along(graph, counts, counts->rank() - 1, digits_.front().values(), 1);
    nans = graph.reshape(nans, lines_.across());
  }
  return context_->numpy("subtract", {length, nans});
}

std::vector<const Node*> Selection::at(std::vector<const Node*> ranks) const {
  if (!digits_.empty()) return from_counts(ranks);
  for (const Node*& each : ranks) each = from_sorted(each);
  return ranks;
}

const Node* Selection::from_sorted(const Node* ranks) const {
  const Node* sorted = sort_lines(*context_, lines_.array, lines_.axes, Sorted::values);
  GatherAxes axes;
  for (Axis axis = 1; axis < sorted->rank(); ++axis) axes.emplace_back(axis);
  axes.emplace(axes.begin() + lines_.axes.first);
  return gather(context_->graph, sorted, axes, ranks);
}

std::vector<const Node*> Selection::from_counts(const std::vector<const Node*>& ranks) const {
  Graph& graph = context_->graph;
  const Index each = ranks.front()->shape[0];
  const Index sought = each * std::ssize(ranks);
  Shape shape = lines_.across();
  shape.insert(shape.begin(), each);
  std::vector parts(ranks.size(), graph.constant(DType::uint64, {}, shape));
  for (const Node* given : ranks) {
    parts.push_back(graph.broadcast(cast(graph, given, DType::uint64), shape));
  }

  const Node* targets = concatenated(graph, parts, 0);
  const Node* prefixes = nullptr;
  for (const KeyDigit& digit : digits_) {
    targets =
        pursued(graph, targets, count_digits(graph, lines_, digit, prefixes), digit, prefixes);
    prefixes =
        sort_lines(*context_, slice_along(graph, targets, 0, 0, sought), {0, 1}, Sorted::values);
  }

  const DType dtype = lines_.array->dtype;
  std::vector<const Node*> found;
  for (Index start = 0; start < sought; start += each) {
    const Node* bits = cast(graph, slice_along(graph, targets, 0, start, each), key_dtype(dtype));
    found.push_back(is_inexact(dtype) ? bit_cast(graph, bits, dtype) : cast(graph, bits, dtype));
  }
  return found;
}

}  // namespace headrace
