#include "kernels/cells.hpp"

#include "kernels/vector/simd.hpp"

namespace monge::MONGE_ISA {
namespace {

template <class T>
void arcsinh(T* values, std::size_t count) {
  transform(values, count, [](Vec<T> x) {
    const Vec<T> size = max(x, -x), square = x * x;
    // The square of a huge value overflows, and the logarithm of a small one loses its digits.
    const Vec<T> root = size > T(1e9) ? size : sqrt(square + T(1));
    const Vec<T> large = (log2<T>(T(0.5) * size + T(0.5) * root) + T(1)) * T(0.6931471805599453);
    const Vec<T> small = x + x * square * (T(-1) / 6 + square * (T(3) / 40));
    return size < T(0.1) ? small : x < T(0) ? -large : large;
  });
}

template <class T>
void best(const T* tile, int dim, const T* centers, int count, T* indices) {
  // Twelve sums, three vectors of cells and one coordinate of a centre fill sixteen registers.
  constexpr int L = kLanes<T>, kVectors = 3;
  static_assert(kCellsInTile % (kVectors * L) == 0);
  for (int first = 0; first < kCellsInTile; first += kVectors * L) {
    Vec<T> top[kVectors], index[kVectors] = {};
    for (Vec<T>& score : top) score = splat(kLowest<T>);
    for (int j = 0; j < count; j += kCentersAtOnce) {
      const T* center = centers + std::size_t(j) * (dim + 1);
      Vec<T> sums[kCentersAtOnce][kVectors];
#pragma GCC unroll 4
      for (int c = 0; c < kCentersAtOnce; ++c) {
#pragma GCC unroll 3
        for (int v = 0; v < kVectors; ++v) sums[c][v] = splat(center[c * (dim + 1) + dim]);
      }
      for (int k = 0; k < dim; ++k) {
        const T* row = tile + k * kCellsInTile + first;
        const Vec<T> cells[kVectors] = {load(row), load(row + L), load(row + 2 * L)};
#pragma GCC unroll 4
        for (int c = 0; c < kCentersAtOnce; ++c) {
#pragma GCC unroll 3
          for (int v = 0; v < kVectors; ++v) sums[c][v] += cells[v] * center[c * (dim + 1) + k];
        }
      }
#pragma GCC unroll 4
      for (int c = 0; c < kCentersAtOnce; ++c) {
#pragma GCC unroll 3
        for (int v = 0; v < kVectors; ++v) {
          index[v] = sums[c][v] > top[v] ? splat(T(j + c)) : index[v];
          top[v] = max(top[v], sums[c][v]);
        }
      }
    }
    for (int v = 0; v < kVectors; ++v) store(indices + first + v * L, index[v]);
  }
}

}  // namespace

template <class T>
const CellKernels<T>& cell_kernels() {
  static constexpr CellKernels<T> table{arcsinh<T>, best<T>};
  return table;
}
template const CellKernels<float>& cell_kernels();

}  // namespace monge::MONGE_ISA
