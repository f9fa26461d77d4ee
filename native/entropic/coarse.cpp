#include "entropic/coarse.hpp"

#include "entropic/sinkhorn.hpp"
#include "entropic/sums/separable.hpp"

namespace monge {
namespace {

constexpr int kFewestPoints = 600, kMostDimensions = 8;
constexpr int kFewestToCorrect = 4000;  // below this, a stored kernel makes iterations cheaper
constexpr int kFewestToSettle = 25000;
constexpr double kNarrowSpread = 0.3;  // over epsilon
constexpr double kLargestShare = 0.3;  // of clusters to points
constexpr int kStartLevel = 3;

}  // namespace

// A correction needs every cluster to be small beside the blur. A start does not, but it too must
// keep the outlying points apart, since they decide what crosses between far clouds.
void CoarseProblem::choose_clusters() {
  const Geometry& fine = *problem_.geometry;
  const CellTree x(*fine.row_points(), problem_.a, fine, context_),
      y(*fine.column_points(), problem_.b, fine, context_);
  const bool balanced = !problem_.mass && std::min(problem_.rho_a, problem_.rho_b) == kInfinity;
  if (balanced && std::min(fine.rows, fine.columns) >= kFewestToCorrect) {
    x_ = x.clusters(CellTree::kTopLevel, kNarrowSpread * problem_.epsilon);
    y_ = y.clusters(CellTree::kTopLevel, kNarrowSpread * problem_.epsilon);
    corrects_ =
        double(x_.masses.size() + y_.masses.size()) < kLargestShare * (fine.rows + fine.columns);
    if (corrects_) return;
  }
  x_ = x.clusters(kStartLevel, 2 * x.mean_spread(kStartLevel));
  y_ = y.clusters(kStartLevel, 2 * y.mean_spread(kStartLevel));
}

std::optional<Start> CoarseProblem::start(double easy) {
  const Geometry& fine = *problem_.geometry;
  if (!fine.row_points() || as_separable(fine) ||
      std::min(fine.rows, fine.columns) < kFewestPoints || fine.dimension() > kMostDimensions) {
    return std::nullopt;
  }
  choose_clusters();
  const int stages = stage_count(x_.spread + y_.spread, problem_.epsilon);
  epsilon_ = problem_.epsilon * std::pow(kStageRatio, stages);
  // The little mass that crosses between far clusters takes many iterations to settle, so a large
  // problem has that done here, unless corrections are to follow.
  const double rough =
      corrects_ || std::min(fine.rows, fine.columns) < kFewestToSettle ? 1e-3 : 5e-5;
  if ((epsilon_ > easy && stages > 0) || !solve(std::max(problem_.tolerance / 2, rough)))
    return std::nullopt;
  return Start{g_, epsilon_};
}

std::optional<Vector> CoarseProblem::correction(View columns, double tolerance) {
  if (g_.empty() || !corrects_) return std::nullopt;
  const double mass = total(x_.masses);
  Vector& wanted = y_.masses;
  const Vector last = wanted;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (y_.of_point[j] >= 0) wanted[y_.of_point[j]] += mass * (b_.shares[j] - columns[j]);
  }
  // At first, the error can exceed a cluster's own mass.
  for (std::size_t k = 0; k < wanted.size(); ++k) wanted[k] = std::max(last[k] / 2, wanted[k]);
  const double balance = mass / total(wanted);
  for (double& value : wanted) value *= balance;
  const Vector before = g_;
  if (!solve(tolerance)) return std::nullopt;
  return tabulate(g_.size(), [&](std::size_t j) { return g_[j] - before[j]; });
}

bool CoarseProblem::solve(double tolerance) {
  const Geometry& fine = *problem_.geometry;
  Problem coarse = problem_;
  coarse.geometry = fine.between(x_.centers, y_.centers);
  coarse.a = x_.masses, coarse.b = y_.masses;
  coarse.f = {}, coarse.g = coarse_g_;
  coarse.epsilon = epsilon_, coarse.tolerance = tolerance, coarse.max_iterations = 1000;
  Result result = solve_entropic(coarse, context_);
  if (result.status != Status::converged) return false;
  coarse_g_ = std::move(result.g);
  const Vector bias = Marginal(x_.masses, 1, kInfinity, {}).bias(result.f, epsilon_);
  const GeometryPtr from_centers = fine.between(fine.column_points(), x_.centers);
  g_ = respond_to(*from_centers, bias, b_, epsilon_, context_);
  return true;
}

}  // namespace monge
