#include "clouds/surface_index.hpp"

namespace monge {
namespace {

std::array<float, BoxTree::kDim> features(const SurfacePoint& point, double weight) {
  const auto& [place, normal] = point;
  return {float(place[0]),           float(place[1]),           float(place[2]),
          float(weight * normal[0]), float(weight * normal[1]), float(weight * normal[2])};
}

// Points with no side are listed a second time, facing the other way.
BoxTree tree_of(std::span<const SurfacePoint> points, double weight, bool oriented) {
  std::vector<float> rows;
  for (int side = 0; side < (oriented ? 1 : 2); ++side) {
    for (const SurfacePoint& point : points) {
      const auto row = features(point, side ? -weight : weight);
      rows.insert(rows.end(), row.begin(), row.end());
    }
  }
  return BoxTree(rows);
}

}  // namespace

SurfaceIndex::SurfaceIndex(std::vector<SurfacePoint> points, double weight, bool oriented)
    : points_(std::move(points)), weight_(weight), tree_(tree_of(points_, weight, oriented)) {}

SurfaceIndex::Found SurfaceIndex::nearest(const SurfacePoint& query) const {
  const auto row = std::size_t(tree_.nearest(features(query, weight_).data()));
  if (row < points_.size()) return {row, points_[row]};
  const auto& [place, normal] = points_[row - points_.size()];
  return {row - points_.size(), {place, {-normal[0], -normal[1], -normal[2]}}};
}

}  // namespace monge
