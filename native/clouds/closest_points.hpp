// Nearest points between small weighted clouds, for sketching them and screening their poses.
#pragma once

#include <span>
#include <vector>

#include "clouds/rotation.hpp"
#include "support/arrays.hpp"

namespace monge {

struct Outline {
  std::vector<Point3> points;
  Vector weights;
};

// The mass nearest to each site, put at its own centre of mass. Sites that get none are left out.
// The cloud has a mass of 1.
Outline gather_mass(const Outline& cloud, std::span<const Point3> sites);

// Turns each of `rotations` so that it lays `cloud` closer to `target`, keeping its hand. Returns
// for each the mean squared distance to the nearest point, summed over both directions.
Vector match_closest_points(const Outline& cloud, const Outline& target, int dim, int steps,
                            std::span<Matrix3> rotations);

}  // namespace monge
