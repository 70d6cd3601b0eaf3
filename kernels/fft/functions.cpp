#include "kernels/fft/functions.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/expr/call.hpp"
#include "core/expr/promotion.hpp"
#include "core/expr/refusal.hpp"
#include "kernels/fft/transform.hpp"
#include "kernels/scalar/convert.hpp"

namespace headrace {
namespace {

using TransformKind = FourierTransform::Kind;
using enum FourierTransform::Kind;

constexpr const char* kIntroduction =
    R"(Each line along a transformed axis must fit on the device, with working room of about 50 bytes a
point if its length has no prime factor above 5, and about 160 otherwise. Axes that do not fit
together take several passes. On a GPU, cuFFT also keeps tables for each length, which
`--device-memory` does not count. A NaN or an infinity spoils its own line and no other, but which
values of that line become NaN may differ from NumPy's.)";

/// An axis to transform, and the length that was asked for, if any.
struct Dimension {
  Axis axis = 0;
  std::optional<Index> length;
};

double scale_for(const Argument& norm, bool is_inverse, Index length) {
  const std::string name = norm.is<None>() ? "backward" : norm.text();
  if (name == "ortho") return 1 / std::sqrt(length);
  if (name != "backward" && name != "forward") norm.must_be("'backward', 'ortho' or 'forward'");
  return is_inverse == (name == "backward") ? 1 / static_cast<double>(length) : 1;
}

/// NumPy's dtype for the real parts of a transform.
DType precision_of(DType dtype) { return is_inexact(dtype) ? real_dtype(dtype) : DType::float64; }

const Node* transformed(const Call& call, const Node* x, TransformKind kind,
                        const Dimension& dimension) {
  if (kind == from_real && is_complex(x->dtype)) {
    refuse("{}() takes real values, not {}", call.name(), name_of(x->dtype));
  }
  const Index extent = x->shape[dimension.axis];
  FourierTransform transform{
      kind, dimension.axis, dimension.length.value_or(kind == to_real ? 2 * (extent - 1) : extent)};
  if (transform.length < 1) {
    refuse("{}() cannot transform {} points along axis {}", call.name(), transform.length,
           dimension.axis);
  }
  transform.scale = scale_for(call["norm"], transform.is_inverse(), transform.length);

  const DType real = precision_of(x->dtype);
  const DType working = promote(real, kind == from_real ? DType::float32 : DType::complex64);
  const Node* result = fourier_transform(call.graph, cast(call.graph, x, working), transform);
  return kind == to_real ? cast(call.graph, result, real) : result;
}

Value along_one_axis(const Call& call, TransformKind kind) {
  const Node* x = call.array("a");
  Dimension dimension{call["axis"].axis(x->rank())};
  if (!call["n"].is<None>()) dimension.length = call["n"].integer();
  return transformed(call, x, kind, dimension);
}

std::vector<Dimension> dimensions_of(const Call& call, const Node* x) {
  const Argument& axes = call["axes"];
  const Argument& sizes = call["s"];
  std::vector<Dimension> dimensions;
  if (!axes.is<None>()) {
    for (const Argument& axis : axes.items()) dimensions.push_back({axis.axis(x->rank())});
  } else {
    const std::size_t count = sizes.is<None>() ? x->rank() : sizes.items().size();
    if (count > x->rank())
      refuse("s has {} lengths for an array of {} dimensions", count, x->rank());
    for (Axis axis = x->rank() - count; axis < x->rank(); ++axis) dimensions.push_back({axis});
  }
  if (sizes.is<None>()) return dimensions;

  const std::vector<Argument> lengths = sizes.items();
  if (lengths.size() != dimensions.size()) {
    refuse("s has {} lengths, but there are {} axes", lengths.size(), dimensions.size());
  }
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    if (lengths[i].is<None>()) continue;
    const Index length = lengths[i].integer();
    dimensions[i].length = length == -1 ? x->shape[dimensions[i].axis] : length;
  }
  return dimensions;
}

/// Only the last of the axes has real values on one side.
Value along_axes(const Call& call, TransformKind kind) {
  const Node* x = call.array("a");
  std::vector<Dimension> dimensions = dimensions_of(call, x);
  const bool is_real = kind == from_real || kind == to_real;
  if (is_real && dimensions.empty()) refuse("{}() needs at least one axis", call.name());
  if (kind == to_real) {
    for (std::size_t i = 0; i + 1 < dimensions.size(); ++i) {
      x = transformed(call, x, inverse, dimensions[i]);
    }
    return transformed(call, x, to_real, dimensions.back());
  }
  std::ranges::reverse(dimensions);
  for (const Dimension& dimension : dimensions) {
    x = transformed(call, x, kind, dimension);
    if (kind == from_real) kind = forward;
  }
  return x;
}

Value shifted(const Call& call, Index sign) {
  const Node* x = call.array("x");
  std::vector<Axis> axes = c_order(call["axes"].is<None>() ? x->rank() : 0);
  if (!call["axes"].is<None>()) {
    for (const Argument& axis : call["axes"].items()) axes.push_back(axis.axis(x->rank()));
  }
  for (const Axis axis : axes) {
    x = call.numpy("roll", {x, sign * (x->shape[axis] / 2), static_cast<Index>(axis)});
  }
  return x;
}

Value frequencies(const Call& call, bool are_real) {
  const Index n = call["n"].integer();
  if (n < 1) call["n"].must_be("at least 1");
  const Node* cycles = call.numpy("arange", {are_real ? (n / 2) + 1 : n});
  if (!are_real) {
    const Node* are_positive = call.numpy("less", {cycles, (n + 1) / 2});
    cycles = call.numpy("where", {are_positive, cycles, call.numpy("subtract", {cycles, n})});
  }
  const Value span = call.operate("*", {n, call["d"].value()});
  return call.operate("*", {cycles, call.operate("/", {1.0, span})});
}

void define_transforms(Catalog& catalog, std::string_view name, TransformKind kind) {
  const auto path = [&](std::string_view end) { return fmt::format("numpy.fft.{}{}", name, end); };
  const auto of_axes = [kind](const Call& call) { return along_axes(call, kind); };
  catalog.define(path(""), "a, n=None, axis=-1, norm=None, !out=None",
                 [kind](const Call& call) { return along_one_axis(call, kind); });
  catalog.define(path("2"), "a, s=None, axes=(-2, -1), norm=None, !out=None", of_axes);
  catalog.define(path("n"), "a, s=None, axes=None, norm=None, !out=None", of_axes);
}

}  // namespace

void add_fourier_transforms(Catalog& catalog) {
  catalog.begin_section("Fourier transforms", kIntroduction);
  define_transforms(catalog, "fft", forward);
  define_transforms(catalog, "ifft", inverse);
  define_transforms(catalog, "rfft", from_real);
  define_transforms(catalog, "irfft", to_real);
  catalog.define("numpy.fft.fftshift", "x, axes=None",
                 [](const Call& call) { return shifted(call, 1); });
  catalog.define("numpy.fft.ifftshift", "x, axes=None",
                 [](const Call& call) { return shifted(call, -1); });
  catalog.define("numpy.fft.fftfreq", "n, d=1.0, !device=None",
                 [](const Call& call) { return frequencies(call, false); });
  catalog.define("numpy.fft.rfftfreq", "n, d=1.0, !device=None",
                 [](const Call& call) { return frequencies(call, true); });
}

}  // namespace headrace
