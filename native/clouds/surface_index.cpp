#include "clouds/surface_index.hpp"

#include <algorithm>

namespace monge {
namespace {

std::array<float, BoxTree::kDim> features(const SurfacePoint& point, double weight) {
  const auto& [place, normal] = point;
  return {float(place[0]),           float(place[1]),           float(place[2]),
          float(weight * normal[0]), float(weight * normal[1]), float(weight * normal[2])};
}

// Points with no side are listed a second time, facing the other way.
std::vector<float> rows_of(std::span<const SurfacePoint> points, double weight, bool oriented) {
  std::vector<float> rows((oriented ? 1 : 2) * points.size() * BoxTree::kDim);
  auto next = rows.begin();
  for (int side = 0; side < (oriented ? 1 : 2); ++side) {
    for (const SurfacePoint& point : points) {
      next = std::ranges::copy(features(point, side ? -weight : weight), next).out;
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

SurfaceIndex::Found SurfaceIndex::nearest(const SurfacePoint& query) const {
  const auto row = std::size_t(tree_.nearest(features(query, weight_).data()));
  if (row < points_.size()) return {row, points_[row]};
  const auto& [place, normal] = points_[row - points_.size()];
  return {row - points_.size(), {place, {-normal[0], -normal[1], -normal[2]}}};
}

}  // namespace monge
