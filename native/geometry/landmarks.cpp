#include "geometry/landmarks.hpp"

#include <algorithm>

#include "support/sums.hpp"

namespace monge {
namespace {

constexpr int kLandmarks = 16;

}  // namespace

PointSetPtr landmark_positions(const Geometry& geometry) {
  const int count = std::min(kLandmarks, geometry.columns);
  Vector positions(std::size_t(geometry.rows) * count);
  for (int i = 0; i < geometry.rows; ++i) {
    const std::span<double> position(&positions[std::size_t(i) * count], count);
    for (int k = 0; k < count; ++k) {
      const int column = int((2 * k + 1.0) * geometry.columns / (2 * count));
      position[k] = std::clamp(geometry.cost(i, column), -1e150, 1e150);
    }
    const double mean = total(position) / count;
    for (double& coordinate : position) coordinate -= mean;
  }
  return std::make_shared<PointSet>(std::move(positions), count);
}

}  // namespace monge
