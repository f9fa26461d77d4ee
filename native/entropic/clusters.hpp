// Weighted points merged into clusters of neighbours.
#pragma once

#include "geometry/points.hpp"
#include "support/context.hpp"

namespace monge {

struct Clusters {
  std::vector<int> of_point;  // -1 for a point without mass
  PointSetPtr centers;
  Vector masses;
  double spread = 0;  // the mean cost from a point to its centre
};

// The cells of the points' k-d order, of which those at level k hold 2^k points.
class CellTree {
 public:
  static constexpr int kTopLevel = 6;

  CellTree(const PointSet& points, View weights, const Geometry& geometry, const Context& context);

  // Over the cells, whatever their masses, so that at most half of them have twice as much.
  double mean_spread(int level) const;
  // The cells of the level `top`, each halved until its own spread is within `widest`.
  Clusters clusters(int top, double widest) const;

 private:
  struct Level {
    PointSetPtr centers;
    Vector masses, costs;  // the latter of moving a cell's mass to its centre
  };

  const int points_;
  std::vector<int> order_;  // of the points with mass
  std::vector<Level> levels_;
};

}  // namespace monge
