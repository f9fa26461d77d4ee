#include "clouds/closest_points.hpp"

#include "kernels/distances.hpp"
#include "kernels/nearest.hpp"

namespace monge {
namespace {

// Three rows of `width` coordinates.
Vector by_coordinate(std::span<const Point3> points, std::size_t width) {
  Vector rows(3 * width);
  for (std::size_t i = 0; i < points.size(); ++i) {
    for (int k = 0; k < 3; ++k) rows[k * width + i] = points[i][k];
  }
  return rows;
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
      : width_(round_up(int(from.points.size()), kNearestPadding)),
        points_(by_coordinate(from.points, width_)),
        queries_(3 * width_),
        nearest_(width_) {
    for (std::size_t i = 0; i < from.points.size(); ++i) {
      const Point3 p = plus({}, from.weights[i], from.points[i]);
      weighted_.push_back({p[0], p[1], p[2], from.weights[i]});
      own_norms_ += dot(p, from.points[i]);
    }
    for (const Point3& q : to.points) {
      for (const double value : {q[0], q[1], q[2], -dot(q, q) / 2}) targets_.push_back(value);
      exact_targets_.push_back({q[0], q[1], q[2], dot(q, q)});
    }
  }

  Sums match(const Matrix3& rotation) {
    const double *x = points_.data(), *y = x + width_, *z = y + width_;
    for (int k = 0; k < 3; ++k) {
      const auto [a, b, c] = rotation[k];
      for (int i = 0; i < width_; ++i) queries_[k * width_ + i] = a * x[i] + b * y[i] + c * z[i];
    }
    nearest_kernels<float>().find(queries_.data(), width_, targets_.data(),
                                  int(exact_targets_.size()), nearest_.data());
    Sums sums{{}, own_norms_};
    for (std::size_t i = 0; i < weighted_.size(); ++i) {
      const Four &p = weighted_[i], &q = exact_targets_[int(nearest_[i])];
      for (int row = 0; row < 3; ++row) {
        for (int k = 0; k < 3; ++k) sums.overlap[row][k] += q[row] * p[k];
      }
      sums.squared_norms += q[3] * p[3];
    }
    return sums;
  }

 private:
  using Four = std::array<double, 4>;

  int width_;
  Vector points_;
  // A point times its weight, and that weight; a target, and its squared norm.
  std::vector<Four> weighted_, exact_targets_;
  double own_norms_ = 0;
  std::vector<float> queries_, nearest_, targets_;
};

}  // namespace

Outline gather_mass(const Outline& cloud, std::span<const Point3> sites) {
  Point3 center{};
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    center = plus(center, cloud.weights[i], plus(cloud.points[i], -1, sites[0]));
  }
  center = plus(sites[0], 1, center);
  // In full precision, since equally near sites are common on a grid.
  Vector nearest(round_up(int(cloud.points.size()), kDistancePadding));
  const Vector places =
      tabulate(3 * sites.size(), [&](std::size_t k) { return sites[k / 3][k % 3]; });
  distance_kernels<double>().nearest_sites(by_coordinate(cloud.points, nearest.size()).data(),
                                           int(nearest.size()), places.data(), int(sites.size()),
                                           nearest.data());
  Outline cells{std::vector<Point3>(sites.size()), Vector(sites.size())};
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    const auto cell = std::size_t(nearest[i]);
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
