#include "clouds/surface_index.hpp"

#include "support/arrays.hpp"

namespace monge {
namespace {

// Points with no side are listed a second time, facing the other way.
Aligned<float> rows_of(std::span<const SurfacePoint> points, double weight, bool oriented) {
  Aligned<float> rows((oriented ? 1 : 2) * points.size() * BoxTree::kDim);
  float* row = rows.data();
  for (int side = 0; side < (oriented ? 1 : 2); ++side, weight = -weight) {
    for (const auto& [place, normal] : points) {
      for (int k = 0; k < 3; ++k) row[k] = float(place[k]), row[3 + k] = float(weight * normal[k]);
      row += BoxTree::kDim;
    }
  }
  return rows;
}

}  // namespace

SurfaceIndex::SurfaceIndex(std::vector<SurfacePoint> points, double weight, bool oriented)
    : points_(std::move(points)),
      weight_(weight),
      oriented_(oriented),
      tree_(rows_of(points_, weight, oriented)) {}

void SurfaceIndex::move_to(std::vector<SurfacePoint> points) {
  points_ = std::move(points);
  tree_.move_to(rows_of(points_, weight_, oriented_));
}

void SurfaceIndex::search(std::span<const SurfacePoint> queries, Places& places) const {
  tree_.search(rows_of(queries, weight_, true), places);
}

}  // namespace monge
