// An order of points in which neighbours in the list are neighbours in space.
#pragma once

#include "geometry/points.hpp"
#include "support/context.hpp"

namespace monge {

// Sorts the indices as the leaves of a k-d tree. Every aligned run of 2^k of them is a cell.
void sort_spatially(const PointSet& points, std::span<int> indices, const Context& context);

// All the indices in such an order. Points that seem to be in one already stay as they are.
std::vector<int> spatial_order(const PointSet& points, const Context& context);

// The centre of mass of each run of `run` consecutive points, whose weights must be positive.
PointSetPtr run_centroids(const PointSet& points, View weights, int run);

}  // namespace monge
