// Kernels that fill a tile with the scores of pairs, and pick the best of them.
#pragma once

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kTileRows = 8;
inline constexpr int kTileColumns = 512;
// Columns come in panels, padded with scores of minus infinity.
inline constexpr int kPanel = 32;

enum class Formula {
  dot,          // bias + x . y
  sqeuclidean,  // bias - scale * |x - y|^2
  euclidean,
  cityblock,
  power,  // bias - scale * |x - y|^exponent
  cityblock_power,
  great_circle,  // a power of the angle between vectors of length 1
};

// Powers stop at 2 to this, which leaves room for sums.
inline constexpr int kLargestPower = 900;

template <class T>
struct PointTile {
  Formula formula;
  int dim, columns;
  T scale, exponent;
  const T* x;  // [dim][kTileRows]
  const T* y;  // [columns / kPanel][dim][kPanel]
  const T* bias;
};

template <class T>
struct ScoreKernels {
  // Writes scores[kTileRows][kTileColumns] and each row's largest.
  void (*fill)(const PointTile<T>& tile, T* scores, T* peaks);
  T (*peak)(const T* scores, int columns);
  // A value that at least `rank` scores reach, and few more. `rank` is at most kPanel.
  T (*cutoff)(const T* scores, int columns, int rank);
  // Lists the columns whose score is at least `threshold`, and returns their number.
  // `chosen` needs room for all the columns.
  int (*select)(const T* scores, int columns, T threshold, int* chosen);
};

MONGE_DISPATCH(ScoreKernels, score_kernels)

}  // namespace monge
