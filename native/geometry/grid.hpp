// Squared distances between the cells of two arrays, which are sums over the axes.
#pragma once

#include "geometry/points.hpp"

namespace monge {

class GridGeometry final : public PointGeometry {
 public:
  using Shape = std::vector<int>;

  // `x` and `y` are the cells' coordinates, in C order.
  GridGeometry(PointSetPtr x, PointSetPtr y, Shape source, Shape target)
      : PointGeometry(std::move(x), std::move(y), {Formula::sqeuclidean, 2}),
        source(std::move(source)),
        target(std::move(target)) {}

  const Shape source, target;

  const GridGeometry* grid() const override { return this; }
  GeometryPtr transposed() const override {
    return std::make_shared<GridGeometry>(y, x, target, source);
  }
};

}  // namespace monge
