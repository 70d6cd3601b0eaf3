#pragma once

#include "kernels/common/types.cuh"

namespace headrace {

struct FoldSettings {
  double ddof;
  bool skip_nan;
  bool single_precision;  // round the result to float32 or complex64
  bool position;          // give where the extreme is, not what
};

/// Where the states of a tile go: a Launch's state, result, `first` and `last`.
struct FoldSink {
  FoldSettings settings;
  void* states;
  void* result;
  bool first;
  bool last;

  template <class Reducer>
  HEADRACE_INLINE void deliver(Index at, const typename Reducer::State& state) const {
    auto* carried = static_cast<typename Reducer::State*>(states);
    typename Reducer::State total{};
    if (!first) total = carried[at];
    Reducer::merge(settings, total, state);
    if (last) {
      Reducer::finish(settings, total, result, at);
    } else {
      carried[at] = total;
    }
  }
};

/// States to merge, as [count][results].
struct PartialStates {
  void* states;
  Index count;
  Index results;
};

}  // namespace headrace
