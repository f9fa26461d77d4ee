// Moving values between the lanes of vectors.
#pragma once

#include <utility>

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {

// The even or the odd lanes of a, and then those of b.
template <int Parity, class V, int... Lane>
inline V alternate_lanes(V a, V b, std::integer_sequence<int, Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (2 * Lane + Parity)...);
#else
  return __builtin_shuffle(a, b, decltype(a < b){(2 * Lane + Parity)...});
#endif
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
