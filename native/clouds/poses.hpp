// Refines poses by transport, which also sees how the mass of two clouds is shared out.
#pragma once

#include "clouds/closest_points.hpp"
#include "support/context.hpp"

namespace monge {

struct Poses {
  std::vector<Matrix3> rotations;
  Vector costs;
};

// Indices of the cheapest `count` poses that differ clearly from one another, cheapest first.
std::vector<int> best_distinct(const Poses& poses, std::size_t count);

// Alternates transport and turning from each of the rotations, and keeps the best two. Both clouds
// have a mass of 1.
Poses refine_poses(const Outline& cloud, const Outline& target, int dim,
                   std::vector<Matrix3> rotations, const Context& context);

}  // namespace monge
