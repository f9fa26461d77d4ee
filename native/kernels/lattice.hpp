// Kernels that carry the columns of a Gibbs matrix onto a brick of a lattice, and on to its rows.
// Lengths are in lattice steps, and logarithms to base 2. entropic/lattice.hpp has the method.
#pragma once

#include "kernels/instruction_set.hpp"

namespace monge {

inline constexpr int kBrickSide = 8;
inline constexpr double kBrickReach = (kBrickSide - 1) / 2.0;  // from its centre to its last node
inline constexpr int kMostLanes = 8;

// Some columns, as they are felt at the nodes u of a brick: like one column at `anchor` whose bias
// is `level`, times V(u). `field` holds V(u) 2^(-q |u|^2).
struct Brick {
  double centre[3], anchor[3], level;
  // log V(u) <= the sum of curvature * u^2, plus a constant that `ceiling` includes.
  double curvature[3], ceiling;
  double stretch[3];  // q / (q - curvature)
  const double* field;
};

struct BrickRows {
  int dim, count;
  const double* x[3];  // by axis, and readable up to a multiple of kMostLanes
  double q, accuracy;  // what is left out of a row stays below this share of its sum
  double* log_sums;
  double* squares;  // the mean of |x - node|^2 under each row's terms; may be null
};

template <class T>
struct LatticeKernels {
  // field[u] = the sum over the columns of 2^(logs + q u . offsets). The arrays must be readable,
  // and `logs` minus infinity, up to a multiple of kMostLanes.
  void (*spread)(int dim, int count, const T* const* offsets, const T* logs, T q, T* field);
  // `scratch` needs room for kMostLanes numbers a brick.
  void (*gather)(const BrickRows& rows, const Brick* const* bricks, int count, T* scratch);
};

MONGE_DISPATCH(LatticeKernels, lattice_kernels)

}  // namespace monge
