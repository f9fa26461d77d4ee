// Finds the point of a surface that is nearest in position and in normal together.
#pragma once

#include <span>
#include <vector>

#include "clouds/box_tree.hpp"
#include "clouds/rotation.hpp"

namespace monge {

struct SurfacePoint {
  Point3 place, normal;
};

class SurfaceIndex {
 public:
  using Places = std::vector<std::uint32_t>;
  struct Found {
    std::size_t row;
    SurfacePoint point;
  };

  // Normals count `weight` times. Unless `oriented`, each may be reversed to suit the query.
  SurfaceIndex(std::vector<SurfacePoint> points, double weight, bool oriented);
  // For the same points after a smooth change, which is quicker than a new index.
  void move_to(std::vector<SurfacePoint> points);
  // `places` is empty, or as a search for like queries has left it.
  void search(std::span<const SurfacePoint> queries, Places& places) const;
  Found at(std::uint32_t place) const {
    const std::size_t row = tree_.row_at(place);
    if (row < points_.size()) return {row, points_[row]};
    const SurfacePoint& reversed = points_[row - points_.size()];
    return {row - points_.size(), {reversed.place, plus({}, -1, reversed.normal)}};
  }
  std::span<const SurfacePoint> points() const { return points_; }

 private:
  std::vector<SurfacePoint> points_;
  double weight_;
  bool oriented_;
  BoxTree tree_;
};

}  // namespace monge
