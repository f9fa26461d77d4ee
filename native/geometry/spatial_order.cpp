#include "geometry/spatial_order.hpp"

#include <algorithm>
#include <bit>

#include "support/sums.hpp"

namespace monge {
namespace {

struct Keyed {
  double key;
  int index;
};

// Judged on a few dozen of the points.
int widest_axis(const PointSet& points, std::span<const Keyed> cell) {
  const std::size_t stride = cell.size() / 32 + 1;
  int widest = 0;
  double greatest = 0;
  for (int k = 0; k < points.dim; ++k) {
    double low = kInfinity, high = -kInfinity;
    for (std::size_t i = 0; i < cell.size(); i += stride) {
      low = std::min(low, points[cell[i].index][k]);
      high = std::max(high, points[cell[i].index][k]);
    }
    if (high - low > greatest) greatest = high - low, widest = k;
  }
  return widest;
}

void split(const PointSet& points, std::span<Keyed> cell, const Context& context) {
  if (cell.size() <= 4) return;
  if (cell.size() > 4096) context.poll();
  const int axis = widest_axis(points, cell);
  for (Keyed& point : cell) point.key = points[point.index][axis];
  const std::size_t half = std::bit_floor(cell.size() - 1);
  std::ranges::nth_element(cell, cell.begin() + half, {}, &Keyed::key);
  split(points, cell.first(half), context);
  split(points, cell.subspan(half), context);
}

}  // namespace

void sort_spatially(const PointSet& points, std::span<int> indices, const Context& context) {
  std::vector<Keyed> cell(indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) cell[i] = {0, indices[i]};
  split(points, cell, context);
  for (std::size_t i = 0; i < indices.size(); ++i) indices[i] = cell[i].index;
}

PointSetPtr run_centroids(const PointSet& points, View weights, int run) {
  Vector centers(std::size_t((points.size + run - 1) / run) * points.dim, 0.0);
  for (int first = 0; first < points.size; first += run) {
    const int count = std::min(run, points.size - first);
    const double mass = total(weights.subspan(first, count));
    double* center = &centers[std::size_t(first / run) * points.dim];
    for (int i = first; i < first + count; ++i) {
      for (int k = 0; k < points.dim; ++k) center[k] += weights[i] / mass * points[i][k];
    }
  }
  return std::make_shared<PointSet>(std::move(centers), points.dim);
}

}  // namespace monge
