// Bends a template onto a surface, by rounds of matching points and relaxing.
//
// Points are matched both ways by position and normal, and the template is laid on the matches'
// tangent planes. A plane's normal is the mean of the two sides' normals, which cancels the
// surface's curvature (Rusinkiewicz, 2019).
#pragma once

#include "clouds/smooth_field.hpp"
#include "clouds/surface_index.hpp"
#include "support/context.hpp"

namespace monge {

// The first function is constant and the next three are linear.
struct BendingTemplate {
  // The functions, and their derivatives along two tangents whose cross product is the normal.
  Basis values, first_slopes, second_slopes;
  View prices;
  // The coefficients of the linear functions that leave the template as it is.
  Matrix3 rest;
  int dim;
};

struct BendingRounds {
  View stiffnesses;
  double normal_weight;
  bool oriented;
  // For each of the template's points, the weight of its match; and that of each probe's.
  View forward;
  double backward;
  // Whether matches also pull along the surface.
  bool slides;
};

// As in the last round: the mean squared distance across the surface, and the price of the bending.
struct BendingCosts {
  double misfit, strain;
};

std::vector<SurfacePoint> bent(const BendingTemplate& shape, std::span<const Point3> coefficients);

// The template's points are matched to `target`, and the `probes` to the template.
BendingCosts bend(const BendingTemplate& shape, std::vector<SurfacePoint> target,
                  std::span<const SurfacePoint> probes, const BendingRounds& rounds,
                  std::span<Point3> coefficients, const Context& context);

}  // namespace monge
