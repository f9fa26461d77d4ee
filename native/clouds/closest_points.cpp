#include "clouds/closest_points.hpp"

#include <algorithm>

#include "kernels/nearest.hpp"

namespace monge {
namespace {

constexpr int kLanes = 8;

// The first, among a multiple of kLanes values.
std::size_t place_of_least(const Vector& values) {
  std::array<double, kLanes> least;
  least.fill(kInfinity);
  for (std::size_t j = 0; j < values.size(); j += kLanes) {
    for (int k = 0; k < kLanes; ++k) least[k] = std::min(least[k], values[j + k]);
  }
  return std::ranges::find(values, std::ranges::min(least)) - values.begin();
}

// Pairs every point of `from`, once turned, with its nearest in `to`.
class Matcher {
 public:
  // Over the pairs (p, q), the weighted sums of q pᵀ and of ‖p‖² + ‖q‖².
  struct Sums {
    Matrix3 overlap{};
    double squared_norms = 0;
  };

  Matcher(const Outline& from, const Outline& to)
      : from_(from),
        to_(to),
        width_(round_up(int(from.points.size()), kNearestPadding)),
        queries_(3 * width_),
        nearest_(width_) {
    for (const Point3& q : to.points) {
      for (const double value : {q[0], q[1], q[2], -dot(q, q) / 2}) targets_.push_back(value);
    }
  }

  Sums match(const Matrix3& rotation) {
    const int count = int(from_.points.size());
    for (int i = 0; i < count; ++i) {
      for (int k = 0; k < 3; ++k) queries_[k * width_ + i] = dot(rotation[k], from_.points[i]);
    }
    nearest_kernels<float>().find(queries_.data(), width_, targets_.data(), int(to_.points.size()),
                                  nearest_.data());
    Sums sums;
    for (int i = 0; i < count; ++i) {
      const Point3 &p = from_.points[i], &q = to_.points[int(nearest_[i])];
      const double weight = from_.weights[i];
      for (int row = 0; row < 3; ++row) {
        for (int k = 0; k < 3; ++k) sums.overlap[row][k] += weight * q[row] * p[k];
      }
      sums.squared_norms += weight * (dot(p, p) + dot(q, q));
    }
    return sums;
  }

 private:
  const Outline &from_, &to_;
  int width_;
  std::vector<float> queries_, nearest_, targets_;
};

}  // namespace

Outline gather_mass(const Outline& cloud, std::span<const Point3> sites) {
  Point3 center{};
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    center = plus(center, cloud.weights[i], plus(cloud.points[i], -1, sites[0]));
  }
  center = plus(sites[0], 1, center);
  // By coordinate and in full precision, since equally near sites are common on a grid.
  std::array<Vector, 3> columns;
  for (int k = 0; k < 3; ++k) {
    columns[k] = tabulate(sites.size(), [&](std::size_t j) { return sites[j][k]; });
  }
  Outline cells{std::vector<Point3>(sites.size()), Vector(sites.size())};
  Vector squared(round_up(int(sites.size()), kLanes), kInfinity);
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    const auto [x, y, z] = cloud.points[i];
    for (std::size_t j = 0; j < sites.size(); ++j) {
      const Point3 apart{columns[0][j] - x, columns[1][j] - y, columns[2][j] - z};
      squared[j] = dot(apart, apart);
    }
    const std::size_t cell = place_of_least(squared);
    cells.points[cell] =
        plus(cells.points[cell], cloud.weights[i], plus(cloud.points[i], -1, center));
    cells.weights[cell] += cloud.weights[i];
  }
  Outline filled;
  for (std::size_t j = 0; j < sites.size(); ++j) {
    if (cells.weights[j] == 0) continue;
    const auto& [x, y, z] = cells.points[j];
    const double mass = cells.weights[j];
    filled.points.push_back(plus(center, 1, {x / mass, y / mass, z / mass}));
    filled.weights.push_back(mass);
  }
  return filled;
}

Vector match_closest_points(const Outline& cloud, const Outline& target, int dim, int steps,
                            std::span<Matrix3> rotations) {
  Matcher forward(cloud, target), backward(target, cloud);
  Vector costs;
  for (Matrix3& rotation : rotations) {
    for (int step = 1; step <= steps; ++step) {
      auto [overlap, squared_norms] = forward.match(rotation);
      const Matcher::Sums back = backward.match(transposed(rotation));
      for (int row = 0; row < 3; ++row) {
        for (int k = 0; k < 3; ++k) overlap[row][k] += back.overlap[k][row];
      }
      const Matrix3 turned = procrustes(overlap, rotation, dim);
      if (step < steps) {
        // Nearest points understate the turn that is needed, so it is doubled.
        rotation = product(product(turned, transposed(rotation)), turned);
        continue;
      }
      rotation = turned;
      costs.push_back(squared_norms + back.squared_norms);
      for (int row = 0; row < 3; ++row) costs.back() -= 2 * dot(turned[row], overlap[row]);
    }
  }
  return costs;
}

}  // namespace monge
