// The smooth move of a template's points that lays them on the planes that they are matched to.
#pragma once

#include <span>
#include <vector>

#include "clouds/rotation.hpp"
#include "support/arrays.hpp"

namespace monge {

// The values of `n_functions` functions at `n_points` points, a row of `stride` for each
// function. A row has room for the points to be padded to a multiple of kFieldPadding, with finite
// values. They should be near orthonormal for the mean over the points, or the solver is slow.
struct Basis {
  const float* values;
  std::size_t n_points, n_functions, stride;
};

// Asks a point to move by `offset`, or at least to the plane through there with this `normal`.
struct Match {
  std::size_t point;
  Point3 offset, normal;
  double weight;
};

// The sum of the functions at each point, with three coefficients for each function: a padded row
// for each coordinate.
Aligned<float> evaluate_field(const Basis& basis, std::span<const Point3> coefficients);

// The change of the coefficients that minimises the matches' weighted squared misses, plus
// Σ_k penalties[k] ‖strain[k] + change[k]‖², after `steps` conjugate gradients. A miss within a
// match's plane counts `sliding` times.
std::vector<Point3> relax_field(const Basis& basis, std::span<const Match> matches, double sliding,
                                View penalties, std::span<const Point3> strain, int steps);

}  // namespace monge
