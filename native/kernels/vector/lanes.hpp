// Moving values between the lanes of vectors.
#pragma once

#include <utility>

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {

// The even or the odd runs of lanes of a, and then those of b.
template <int Parity, int Run = 1, class V, int... Lane>
inline V alternate_lanes(V a, V b, std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (2 * Lane - Lane % Run + Parity * Run)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){(2 * Lane - Lane % Run + Parity * Run)...});
#endif
}

// Lane i is sum(vectors[i]), to the last bit, in a third of the steps.
template <class T, int Count = kLanes<T>, int Run = kLanes<T> / 2>
[[gnu::always_inline]] inline Vec<T> sums_of(const Vec<T>* vectors) {
  constexpr std::make_integer_sequence<int, kLanes<T>> lanes;
  Vec<T> halved[(Count + 1) / 2];
#pragma GCC unroll 8
  for (int i = 0; i < Count; i += 2) {
    const Vec<T> a = vectors[i], b = vectors[i + 1 < Count ? i + 1 : i];
    halved[i / 2] = alternate_lanes<0, Run>(a, b, lanes) + alternate_lanes<1, Run>(a, b, lanes);
  }
  if constexpr (Run == 1) {
    static_assert(Count <= 2, "there are more vectors than lanes");
    return halved[0];
  } else {
    return sums_of<T, (Count + 1) / 2, Run / 2>(halved);
  }
}

// Each round moves one bit of a value's place from its lane to its vector.
template <class T>
[[gnu::always_inline]] inline void transpose(Vec<T> (&square)[kLanes<T>]) {
  constexpr int L = kLanes<T>;
  constexpr std::make_integer_sequence<int, L> lanes;
#pragma GCC unroll 4
  for (int round = 1; round < L; round *= 2) {
    Vec<T> next[L];
#pragma GCC unroll 8
    for (int i = 0; i < L / 2; ++i) {
      next[i] = alternate_lanes<0>(square[2 * i], square[2 * i + 1], lanes);
      next[i + L / 2] = alternate_lanes<1>(square[2 * i], square[2 * i + 1], lanes);
    }
#pragma GCC unroll 16
    for (int i = 0; i < L; ++i) square[i] = next[i];
  }
}

}  // namespace monge::MONGE_ISA
