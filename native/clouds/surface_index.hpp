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
  struct Found {
    std::size_t row;
    SurfacePoint point;
  };

  // Normals count `weight` times. Unless `oriented`, each may be reversed to suit the query.
  SurfaceIndex(std::vector<SurfacePoint> points, double weight, bool oriented);
  // For the same points after a smooth change, which is quicker than a new index.
  void move_to(std::vector<SurfacePoint> points);
  Found nearest(const SurfacePoint& query) const;
  std::span<const SurfacePoint> points() const { return points_; }

 private:
  std::vector<SurfacePoint> points_;
  double weight_;
  bool oriented_;
  BoxTree tree_;
};

}  // namespace monge
