// Kernels on the rows of a stored matrix.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/instruction_set.hpp"

namespace monge {

// A `width` is a multiple of this, while a `count` may be anything.
inline constexpr int kLine = 8;

struct Range {
  double low, high;  // both NaN if any value is
};

struct Pair {
  int row, column;
  double reduced;
};

// A position on the walk around a tree, which enters and leaves each node once.
using Step = std::int16_t;
// The nodes of such a tree are padded to a multiple of this.
inline constexpr int kStepsInLine = 32;

// The steps after bounds[k] and up to bounds[k + 1] move by moves[k].
struct Splice {
  Step bounds[4], moves[3];
};

template <class T>
struct DenseKernels {
  Range (*range)(const T* values, std::size_t count);
  // Writes the least and the greatest of the values at each position of a run, and copies them all
  // unless `copy` is null. The last run ends with the values, and may overlap the one before.
  // Returns whether all are finite.
  bool (*bound)(const T* values, std::size_t count, std::size_t run, T* lows, T* highs, T* copy);
  // Writes bias - scale * costs, and returns the largest. As many costs from `next` on are brought
  // into the cache meanwhile.
  double (*score)(const T* costs, const T* next, const double* bias, double scale, int count,
                  double* scores);
  // The same in the precision of the costs.
  T (*score_alike)(const T* costs, const T* next, const T* bias, T scale, int count, T* scores);
  // The least of costs - g.
  double (*least_net)(const T* costs, const double* g, int count);
  // Lowers each of `room` to the cost less f.
  void (*lower_room)(const T* costs, double f, int count, double* room);
};

template <class T>
struct PathKernels {
  // Offers each column the length base + costs[j] - potentials[j] by way of `row`, where a
  // potential of minus infinity closes a column. Returns the column that is then nearest, or -1.
  // Of equals it takes one whose bit in `preferred` is set.
  int (*relax)(const T* costs, const T* potentials, int width, T base, T row, T* lengths,
               T* origins, const std::uint64_t* preferred);
  // The pair of least costs[i * width + j] - f[i] - g[j]. Its row is -1 unless that is below
  // `bound`.
  Pair (*least_pair)(const T* costs, int rows, int width, const T* f, const T* g, T bound);
  // Writes each row's least costs[i * width + j] - g[j].
  void (*row_minima)(const T* costs, int rows, int width, const T* g, T* minima);
  // Writes for each column the least that one of the `count` listed rows costs more there than at
  // `column`.
  void (*least_rises)(const T* costs, int width, const int* rows, int count, int column, T* rises);
  // Sets a bit for each column at which a row is least, and begins each row with a new word.
  void (*mark_minima)(const T* costs, int rows, int width, const T* g, std::uint64_t* marks);
  // Adds shift * signs[k] to the potential of each node that is entered from `first` to `last`.
  void (*shift_subtree)(const Step* entries, int nodes, Step first, Step last, const T* signs,
                        T shift, T* potentials);
  void (*splice)(Step* steps, int count, const Splice& splice);
};

MONGE_DISPATCH(DenseKernels, dense_kernels)
MONGE_DISPATCH(PathKernels, path_kernels)

}  // namespace monge
