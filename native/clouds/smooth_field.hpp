// The smooth move of a template's points that lays them on the planes that they are matched to.
#pragma once

#include <cstdint>
#include <span>

#include "support/arrays.hpp"

namespace monge {

// The values of `n_functions` functions at `n_points` points, a row of `stride` for each point.
// They should be near orthonormal for the mean over the points, or the solver is slow.
struct Basis {
  const float* values;
  std::size_t n_points, n_functions, stride;
};

// Match j asks point `points[j]` to move by row j of `offsets`, or at least to the plane through
// there with row j of `normals`. `sliding` is the price of missing within that plane.
struct Matches {
  std::span<const std::int64_t> points;
  View offsets, normals, weights;
  double sliding;
};

// The change of the coefficients, three for each function, that minimises the matches' weighted
// squared misses plus Σ_k penalties[k] ‖strain[k] + change[k]‖², after `steps` conjugate gradients.
Vector relax_field(const Basis& basis, const Matches& matches, View penalties, View strain,
                   int steps);

}  // namespace monge
