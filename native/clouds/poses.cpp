#include "clouds/poses.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "exact/transport.hpp"
#include "geometry/points.hpp"

namespace monge {
namespace {

// Transport stops once a turn gains less than this share of the cost.
constexpr double kSettled = 0.01;
constexpr int kMostSteps = 20;
// Two orthogonal matrices have this inner product, 1 + 2 cos 30°, when 30° lie between them, and a
// smaller one when they are of different hands.
constexpr double kClearlyDifferent = 2.7320508075688772;
constexpr Matrix3 kUnturned{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

double inner(const Matrix3& a, const Matrix3& b) {
  return dot(a[0], b[0]) + dot(a[1], b[1]) + dot(a[2], b[2]);
}

PointSetPtr turned(const Outline& cloud, const Matrix3& rotation, int dim) {
  return std::make_shared<PointSet>(
      tabulate(cloud.points.size() * dim,
               [&](std::size_t i) { return dot(rotation[i % dim], cloud.points[i / dim]); }),
      dim);
}

double squared_norm(const Outline& cloud) {
  return add_up(int(cloud.points.size()),
                [&](int i) { return cloud.weights[i] * dot(cloud.points[i], cloud.points[i]); });
}

// The sum of q pᵀ over the mass that goes from a point q of the target to a point p of the cloud.
Matrix3 overlap_of(const SparsePlan& plan, const Outline& cloud, const Outline& target) {
  Matrix3 overlap{};
  for (std::size_t e = 0; e < plan.masses.size(); ++e) {
    const Point3 &q = target.points[plan.rows[e]], &p = cloud.points[plan.columns[e]];
    for (int row = 0; row < 3; ++row) {
      for (int k = 0; k < 3; ++k) overlap[row][k] += plan.masses[e] * q[row] * p[k];
    }
  }
  return overlap;
}

ExactResult transport(const Outline& cloud, const Outline& target, int dim, const Matrix3& rotation,
                      const ExactResult& start, const Context& context) {
  Problem problem{};
  problem.geometry =
      std::make_shared<PointGeometry>(turned(target, kUnturned, dim), turned(cloud, rotation, dim),
                                      Metric{Formula::sqeuclidean, 2});
  problem.a = target.weights, problem.b = cloud.weights;
  problem.f = start.f, problem.g = start.g;
  problem.tolerance = 1e-6;
  problem.max_iterations = std::int64_t(1) << 62;
  ExactResult result = solve_exact(problem, context);
  if (result.status != Status::converged) {
    throw std::runtime_error("the transport between two sketches is not proved optimal");
  }
  return result;
}

}  // namespace

std::vector<int> best_distinct(const Poses& poses, std::size_t count) {
  std::vector<int> order(poses.costs.size()), kept;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int i) {
    return poses.costs[i] < kInfinity ? poses.costs[i] : kInfinity;  // NaN has no order
  });
  for (const int i : order) {
    const auto is_alike = [&](int j) {
      return inner(poses.rotations[i], poses.rotations[j]) > kClearlyDifferent;
    };
    if (kept.size() < count && std::ranges::none_of(kept, is_alike)) kept.push_back(i);
  }
  return kept;
}

Poses refine_poses(const Outline& cloud, const Outline& target, int dim,
                   std::vector<Matrix3> rotations, const Context& context) {
  const double squared_norms = squared_norm(cloud) + squared_norm(target);
  std::vector<ExactResult> plans(rotations.size());
  Poses poses{std::move(rotations), Vector(plans.size())};
  for (int step = 0; step < kMostSteps; ++step) {
    for (std::size_t i = 0; i < plans.size(); ++i) {
      plans[i] = transport(cloud, target, dim, poses.rotations[i], plans[i], context);
      const Matrix3 overlap = overlap_of(plans[i].plan, cloud, target);
      poses.rotations[i] = procrustes(overlap, poses.rotations[i], dim);
      poses.costs[i] = std::max(squared_norms - 2 * inner(poses.rotations[i], overlap), 0.0);
    }
    const std::vector<int> kept = best_distinct(poses, 2);
    const bool settled = std::ranges::all_of(kept, [&](int i) {
      return plans[i].cost - poses.costs[i] <= kSettled * poses.costs[i] + 1e-12;
    });
    poses = {gather(poses.rotations, kept), gather(poses.costs, kept)};
    plans = gather(plans, kept);
    if (settled) break;
  }
  return poses;
}

}  // namespace monge
