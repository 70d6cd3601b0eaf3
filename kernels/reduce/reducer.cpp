#include "kernels/reduce/reducer.hpp"

#include <array>
#include <memory>

#include "core/base/error.hpp"
#include "kernels/common/dispatch.hpp"

namespace headrace {
namespace {

template <class Reducer>
struct Loops {
  using State = typename Reducer::State;
  using Element = typename Reducer::Element;

  static void clear(void* states, Index count) {
    std::uninitialized_value_construct_n(static_cast<State*>(states), count);
  }

  static void add_all(const FoldSettings& settings, void* state, const void* values, Index count,
                      Index at, Index stride) {
    // Independent states keep the adder's pipeline full.
    constexpr Index kLanes = 4;
    std::array<State, kLanes> lanes{};
    const auto* x = static_cast<const Element*>(values);
    Index i = 0;
    for (; i + kLanes <= count; i += kLanes) {
#pragma GCC unroll 4
      for (Index v = 0; v < kLanes; ++v) {
        Reducer::add(settings, lanes[v], x[i + v], at + ((i + v) * stride));
      }
    }
    for (; i < count; ++i) Reducer::add(settings, lanes[0], x[i], at + (i * stride));
    for (const State& lane : lanes) Reducer::merge(settings, *static_cast<State*>(state), lane);
  }

  static void add_each(const FoldSettings& settings, void* states, const void* values, Index count,
                       Index at) {
    for (Index i = 0; i < count; ++i) {
      Reducer::add(settings, static_cast<State*>(states)[i], static_cast<const Element*>(values)[i],
                   at);
    }
  }

  static void deliver(const FoldSink& sink, Index at, const void* states, Index count,
                      Index stride) {
    State total{};
    for (Index i = 0; i < count; ++i) {
      Reducer::merge(sink.settings, total, static_cast<const State*>(states)[i * stride]);
    }
    sink.deliver<Reducer>(at, total);
  }
};

/// `pattern` spells the reducer's type, with {} for its element's.
template <class Reducer>
AnyReducer erased(std::string_view pattern) {
  using Of = Loops<Reducer>;
  static_assert(sizeof(typename Of::State) % sizeof(UInt32) == 0, "states are stored as words");
  return {fmt::format(fmt::runtime(pattern), type_name(dtype_of<typename Of::Element>())),
          sizeof(typename Of::State),
          Of::clear,
          Of::add_all,
          Of::add_each,
          Of::deliver};
}

template <class T, bool kLargest>
AnyReducer extreme([[maybe_unused]] bool gives_position) {
  if constexpr (scalar::Ordered<T>) {
    if (!gives_position) {
      return erased<Bound<T, kLargest>>(kLargest ? "Bound<{}, true>" : "Bound<{}, false>");
    }
  }
  return erased<Extreme<T, kLargest>>(kLargest ? "Extreme<{}, true>" : "Extreme<{}, false>");
}

template <class T>
AnyReducer reducer_of(Fold fold) {
  if constexpr (!Narrow<T>) {
    if (fold == Fold::min || fold == Fold::argmin) return extreme<T, false>(fold == Fold::argmin);
    if (fold == Fold::max || fold == Fold::argmax) return extreme<T, true>(fold == Fold::argmax);
  }
  if constexpr (kOneOf<T, Int64, UInt64>) {
    if (fold == Fold::sum) return erased<IntegerFold<T, false>>("IntegerFold<{}, false>");
    if (fold == Fold::product) return erased<IntegerFold<T, true>>("IntegerFold<{}, true>");
  }
  if constexpr (Real<T> || ComplexNumber<T>) {
    if (fold == Fold::sum) return erased<FloatingSum<T, false>>("FloatingSum<{}, false>");
    if (fold == Fold::mean) return erased<FloatingSum<T, true>>("FloatingSum<{}, true>");
    if (fold == Fold::product) return erased<FloatingProduct<T>>("FloatingProduct<{}>");
    if (fold == Fold::variance) return erased<Variance<T>>("Variance<{}>");
  }
  throw Error(ErrorKind::internal, "no such fold of {}", name_of(dtype_of<T>()));
}

}  // namespace

AnyReducer reducer_for(Fold fold, DType dtype) {
  return visit_dtype(dtype, [fold]<class T>() { return reducer_of<T>(fold); });
}

}  // namespace headrace
