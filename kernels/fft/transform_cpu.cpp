#include <algorithm>
#include <complex>
#include <kissfft/kissfft.hh>
#include <numbers>
#include <span>
#include <vector>

#include "core/device/cpu/cpu_device.hpp"
#include "kernels/fft/kernels.hpp"

namespace headrace {
namespace {

// KISS FFT makes its twiddle factors at the precision of its data, which in single would show.
using Point = std::complex<double>;

/// KISS FFT has butterflies up to this radix. Beyond, it is quadratic, and not safe to share.
constexpr Index kLargestRadix = 5;

/// The length itself, or else the shortest fast one that holds Bluestein's convolution.
Index working_length(Index length) {
  if (is_smooth(length, kLargestRadix)) return length;
  Index best = 4 * length;
  for (Index fives = 1; fives < best; fives *= 5) {
    for (Index odd = fives; odd < best; odd *= 3) {
      Index candidate = odd;
      while (candidate < (2 * length) - 1) candidate *= 2;
      best = std::min(best, candidate);
    }
  }
  return best;
}

Index bytes_of(Index points) { return points * static_cast<Index>(sizeof(Point)); }

Index thread_bytes(Index length) { return bytes_of(2 * working_length(length)); }

/// The forward transform of any length.
class Spectrum {
 public:
  explicit Spectrum(Index length)
      : length_(length), working_(working_length(length)), fft_(working_, false) {
    if (working_ == length_) return;
    std::vector<Point> taps(working_);
    chirp_.reserve(length);
    for (Index i = 0; i < length; ++i) {
      const auto turns = static_cast<double>(i * i % (2 * length)) / static_cast<double>(length);
      chirp_.push_back(std::polar(1.0, -std::numbers::pi * turns));
      taps[i] = taps[(working_ - i) % working_] = conj(chirp_[i]) / static_cast<double>(working_);
    }
    filter_.resize(working_);
    fft_.transform(taps.data(), filter_.data());
  }

  [[nodiscard]] Index working() const { return working_; }

  /// Both have room for `working()` points, and `values` is overwritten.
  void compute(Point* values, Point* result) const {
    if (working_ == length_) {
      fft_.transform(values, result);
      return;
    }
    for (Index i = 0; i < length_; ++i) values[i] *= chirp_[i];
    std::fill(values + length_, values + working_, 0);
    fft_.transform(values, result);
    for (Index i = 0; i < working_; ++i) values[i] = conj(result[i] * filter_[i]);
    fft_.transform(values, result);
    for (Index i = 0; i < length_; ++i) result[i] = conj(result[i]) * chirp_[i];
  }

 private:
  Index length_;
  Index working_;
  kissfft<double> fft_;
  std::vector<Point> chirp_;
  std::vector<Point> filter_;
};

template <class From, class To>
class CpuFourier final : public CpuKernel {
 public:
  explicit CpuFourier(const FourierRecipe& recipe) : recipe_(recipe), spectrum_(recipe.length) {}

  void run(const Launch& launch, ThreadPool& pool) const override {
    constexpr Index kTaskPoints = Index{1} << 15;
    const FourierLines input = recipe_.input_lines(launch);
    const FourierLines result = recipe_.result_lines(launch);
    const Index room = thread_bytes(recipe_.length);
    const Index spare = std::ssize(launch.scratch) - cpu_fourier_scratch(recipe_.length);
    const Index tasks = std::min({1 + (spare / room), Index{input.count},
                                  ceil_div(input.count * recipe_.length, kTaskPoints)});
    pool.parallel_for(tasks, [&](Index task) {
      auto* points = reinterpret_cast<Point*>(&launch.scratch[task * room]);
      const Index end = input.count * (task + 1) / tasks;
      for (Index line = input.count * task / tasks; line < end; ++line) {
        transform(input, result, line, points);
      }
    });
  }

 private:
  /// The inverse is the conjugate of the forward transform of the conjugate.
  void transform(const FourierLines& input, const FourierLines& result, unsigned line,
                 Point* values) const {
    const double sign = recipe_.is_inverse() ? -1 : 1;
    const From* from = input.start_of<From>(line);
    for (unsigned i = 0; i < recipe_.length; ++i) {
      const auto [re, im] = scalar::cast<Complex<double>>(input.value_at(from, i));
      values[i] = {re, sign * im};
    }
    Point* spectrum = values + spectrum_.working();
    spectrum_.compute(values, spectrum);
    To* to = result.start_of<To>(line);
    for (unsigned i = 0; i < result.length; ++i) {
      const Complex<double> value{spectrum[i].real(), sign * spectrum[i].imag()};
      to[i * result.inner] = scalar::cast<To>(scaled_by(value, recipe_.scale));
    }
  }

  FourierRecipe recipe_;
  Spectrum spectrum_;
};

template <Real T>
std::unique_ptr<Kernel> kernel_in(const FourierRecipe& recipe) {
  using enum FourierTransform::Kind;
  if (recipe.kind == from_real) return std::make_unique<CpuFourier<T, Complex<T>>>(recipe);
  if (recipe.kind == to_real) return std::make_unique<CpuFourier<Complex<T>, T>>(recipe);
  return std::make_unique<CpuFourier<Complex<T>, Complex<T>>>(recipe);
}

}  // namespace

Index cpu_fourier_scratch(Index length) {
  const Index working = working_length(length);
  return thread_bytes(length) + bytes_of(working == length ? length : (2 * working) + length);
}

std::unique_ptr<Kernel> cpu_fourier(const FourierRecipe& recipe) {
  return recipe.complex_dtype == DType::complex64 ? kernel_in<float>(recipe)
                                                  : kernel_in<double>(recipe);
}

}  // namespace headrace
