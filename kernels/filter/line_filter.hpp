#pragma once

#include <array>
#include <utility>
#include <vector>

#include "core/base/units.hpp"

namespace headrace::linear {

/// How far past its end a line may be read and written.
inline constexpr Index kLineSlack = 8;

/// On the CPU: to[i] = the sum of weight * from[i + offset] over the taps, over the divisor.
/// Multiplications and additions never fuse, so every processor gives the same bits.
template <class Sum, bool kIsWeighted = true>
struct LineFilter {
  struct Tap {
    Index offset = 0;
    Sum weight = 1;
  };

  std::vector<Tap> taps;
  Sum divisor = 1;
  bool continues = false;  // the sums start from `to`

  template <class From, class To>
  void operator()(const From* from, To* to, Index count) const {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) return apply_with_avx2(from, to, count);
#endif
    apply<16>(from, to, count);
  }

 private:
#ifdef __x86_64__
  template <class From, class To>
  [[gnu::target("avx2"), gnu::flatten]] void apply_with_avx2(const From* from, To* to,
                                                             Index count) const {
    apply<32>(from, to, count);
  }
#endif

  template <int kVectorBytes, class From, class To>
  void apply(const From* from, To* to, Index count) const {
    constexpr int kLanes = kVectorBytes / sizeof(Sum);
    if (!continues) count = round_up(count, kLanes);
    Index done = blocks<kLanes, 8>(from, to, 0, count);
    done = blocks<kLanes, 4>(from, to, done, count);
    done = blocks<kLanes, 1>(from, to, done, count);
    blocks<1, 1>(from, to, done, count);
  }

  template <class T, int kLanes>
  struct Lanes {
    using Vector [[gnu::vector_size(kLanes * sizeof(T))]] = T;
    using InMemory
        [[gnu::vector_size(kLanes * sizeof(T)), gnu::aligned(sizeof(T)), gnu::may_alias]] = T;
    Vector values;

    void load(const T* from) { values = *reinterpret_cast<const InMemory*>(from); }
    /// GCC 12 would take __builtin_convertvector through the stack.
    template <class Narrower>
    void load(const Narrower* from) {
      [&]<int... kAt>(std::integer_sequence<int, kAt...>) {
        values = Vector{from[kAt]...};
      }(std::make_integer_sequence<int, kLanes>{});
    }
    template <class Other>
    void store(Other* to) const {
      using Stored = Lanes<Other, kLanes>;
      *reinterpret_cast<typename Stored::InMemory*>(to) =
          __builtin_convertvector(values, typename Stored::Vector);
    }
  };

  /// A block's sums stay in registers across the taps. Returns how many results are then done.
  template <int kLanes, int kVectors, class From, class To>
  Index blocks(const From* from, To* to, Index done, Index count) const {
    constexpr Index kBlock = Index{kLanes} * kVectors;
    const auto each = [](auto action) {
#pragma GCC unroll 8
      for (Index i = 0; i < kVectors; ++i) action(i);
    };
    for (; done + kBlock <= count; done += kBlock) {
      std::array<Lanes<Sum, kLanes>, kVectors> sums{};
      if (continues) each([&](Index i) { sums[i].load(to + done + (i * kLanes)); });
      for (const Tap& tap : taps) {
        each([&](Index i) {
          Lanes<Sum, kLanes> term;
          term.load(from + done + tap.offset + (i * kLanes));
          sums[i].values += kIsWeighted ? tap.weight * term.values : term.values;
        });
      }
      if (divisor != 1) each([&](Index i) { sums[i].values /= divisor; });
      each([&](Index i) { sums[i].store(to + done + (i * kLanes)); });
    }
    return done;
  }
};

}  // namespace headrace::linear
