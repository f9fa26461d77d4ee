#include "clouds/poses.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "exact/proof.hpp"
#include "exact/tables/table_simplex.hpp"
#include "exact/transport.hpp"
#include "geometry/points.hpp"

namespace monge {
namespace {

// Transport stops once a turn gains less than this share of the cost.
constexpr double kSettled = 0.01;
constexpr int kMostSteps = 20;
// With more pairs than this, the general solver's start from a coarser problem is quicker.
constexpr double kLargestTable = 1e5;
// Two orthogonal matrices have this inner product, 1 + 2 cos 30°, when 30° lie between them, and a
// smaller one when they are of different hands.
constexpr double kClearlyDifferent = 2.7320508075688772;
constexpr Matrix3 kUnturned{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

double inner(const Matrix3& a, const Matrix3& b) {
  return dot(a[0], b[0]) + dot(a[1], b[1]) + dot(a[2], b[2]);
}

// Rounded up, since the simplex takes no point without mass.
std::vector<Mass> masses_of(View weights) {
  std::vector<Mass> masses;
  for (const double weight : weights) masses.push_back(Mass(weight * kTotalUnits) + 1);
  return masses;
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

// Transport from the target to the turned cloud. A small turn changes few pairs of the plan, so on
// sketches of the usual size the simplex goes on from where it was.
class Follower {
 public:
  Follower(const Outline& cloud, const Outline& target, int dim)
      : cloud_(&cloud), target_(&target), dim_(dim) {}

  const ExactResult& transport(const Matrix3& rotation, const Context& context) {
    const auto geometry = std::make_shared<PointGeometry>(turned(*target_, kUnturned, dim_),
                                                          turned(*cloud_, rotation, dim_),
                                                          Metric{Formula::sqeuclidean, 2});
    if (go_on(geometry, context)) return result;
    basis_ = {};
    Problem problem{};
    problem.geometry = geometry;
    problem.a = target_->weights, problem.b = cloud_->weights;
    problem.f = result.f, problem.g = result.g;
    problem.tolerance = 1e-6;
    problem.max_iterations = std::int64_t(1) << 62;
    result = solve_exact(problem, context);
    if (result.status != Status::converged) {
      throw std::runtime_error("the transport between two sketches is not proved optimal");
    }
    return result;
  }

  ExactResult result;

 private:
  bool go_on(GeometryPtr geometry, const Context& context) {
    if (double(geometry->rows) * geometry->columns > kLargestTable) return false;
    const Level level{geometry, masses_of(target_->weights), masses_of(cloud_->weights)};
    const auto solution = pivot_on_table(CostTable(*geometry, context), level, {}, basis_, context);
    if (!solution || !is_proved(level, *solution, context)) return false;
    result = {};
    for (const Shipment& s : solution->shipments) {
      result.plan.rows.push_back(s.row), result.plan.columns.push_back(s.column);
      result.cost += s.cost * result.plan.masses.emplace_back(double(s.mass) / kTotalUnits);
    }
    return true;
  }

  const Outline *cloud_, *target_;
  int dim_;
  TableBasis basis_;
};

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
  std::vector<Follower> plans(rotations.size(), {cloud, target, dim});
  Poses poses{std::move(rotations), Vector(plans.size())};
  for (int step = 0; step < kMostSteps; ++step) {
    for (std::size_t i = 0; i < plans.size(); ++i) {
      const Matrix3 overlap =
          overlap_of(plans[i].transport(poses.rotations[i], context).plan, cloud, target);
      poses.rotations[i] = procrustes(overlap, poses.rotations[i], dim);
      poses.costs[i] = std::max(squared_norms - 2 * inner(poses.rotations[i], overlap), 0.0);
    }
    const std::vector<int> kept = best_distinct(poses, 2);
    const bool settled = std::ranges::all_of(kept, [&](int i) {
      return plans[i].result.cost - poses.costs[i] <= kSettled * poses.costs[i] + 1e-12;
    });
    poses = {gather(poses.rotations, kept), gather(poses.costs, kept)};
    std::vector<Follower> next;
    for (const int i : kept) next.push_back(std::move(plans[i]));
    plans = std::move(next);
    if (settled) break;
  }
  return poses;
}

}  // namespace monge
