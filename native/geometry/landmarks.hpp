// Positions for the rows of a matrix, so that it can be ordered and coarsened as points are.
#pragma once

#include "geometry/points.hpp"

namespace monge {

// Each row's costs to a few columns, less their mean. Rows that lie near each other want the same
// columns, if the matrix has any low-dimensional structure.
PointSetPtr landmark_positions(const Geometry& geometry);

}  // namespace monge
