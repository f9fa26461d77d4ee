#include "entropic/clusters.hpp"

#include "geometry/spatial_order.hpp"

namespace monge {

CellTree::CellTree(const PointSet& points, View weights, const Geometry& geometry,
                   const Context& context)
    : points_(points.size) {
  for (int i = 0; i < points.size; ++i) {
    if (weights[i] > 0) order_.push_back(i);
  }
  sort_spatially(points, order_, context);
  const PointSetPtr sorted = points.subset(order_);
  const Vector masses = gather(weights, order_);
  levels_.resize(kTopLevel + 1);
  levels_[0] = {sorted, masses, Vector(masses.size(), 0.0)};
  context.parallel_for(kTopLevel, 200.0 * sorted->size, [&](std::size_t below) {
    const int level = int(below) + 1;
    const PointSetPtr centers = run_centroids(*sorted, masses, 1 << level);
    const GeometryPtr to_centers = geometry.between(sorted, centers);
    Level& own = levels_[level] = {centers, Vector(centers->size), Vector(centers->size)};
    for (int i = 0; i < sorted->size; ++i) {
      own.masses[i >> level] += masses[i];
      own.costs[i >> level] += masses[i] * to_centers->cost(i, i >> level);
    }
  });
}

double CellTree::mean_spread(int level) const {
  const Level& own = levels_[level];
  const std::size_t cells = own.masses.size();
  return add_up(cells, [&](std::size_t k) { return own.costs[k] / own.masses[k]; }) / double(cells);
}

Clusters CellTree::clusters(int top, double widest) const {
  const int dim = levels_[0].centers->dim;
  Clusters made{std::vector<int>(points_, -1), {}, {}};
  Vector centers;
  const auto take = [&](auto& self, int level, std::size_t cell) -> void {
    const Level& own = levels_[level];
    if (cell >= own.masses.size()) return;
    if (own.costs[cell] > widest * own.masses[cell]) {
      return self(self, level - 1, 2 * cell), self(self, level - 1, 2 * cell + 1);
    }
    for (std::size_t i = cell << level; i < std::min(order_.size(), (cell + 1) << level); ++i) {
      made.of_point[order_[i]] = int(made.masses.size());
    }
    centers.insert(centers.end(), (*own.centers)[cell], (*own.centers)[cell] + dim);
    made.masses.push_back(own.masses[cell]);
    made.spread += own.costs[cell];
  };
  for (std::size_t cell = 0; cell < levels_[top].masses.size(); ++cell) take(take, top, cell);
  made.spread /= total(made.masses);
  made.centers = std::make_shared<PointSet>(std::move(centers), dim);
  return made;
}

}  // namespace monge
