#include "exact/tables/wide.hpp"

#include <algorithm>

#include "exact/level.hpp"
#include "geometry/matrix.hpp"
#include "support/recycling.hpp"

namespace monge {
namespace {

// With less work than this in the product, solving twice costs more than the bounds save.
constexpr double kLeastWorkForBounds = 3e6, kLeastWorkPerPair = 24;
constexpr int kMostRounds = 6;
constexpr double kMostMeasuredShare = 1.0 / 12;

bool is_assignment(const Problem& problem) {
  return !problem.mass && problem.a.size() == problem.b.size() && are_equal(problem.a) &&
         are_equal(problem.b);
}

// Solves on lower bounds, and replaces by true costs those that the plan uses or nearly uses, until
// it uses true costs alone. Potentials that are feasible for lower bounds are feasible for the
// costs, so the proof carries over.
std::optional<ExactResult> solve_on_bounds(Problem stored, double* costs,
                                           const WideGeometry& points, const Context& context) {
  if (!points.write_lower_bounds(costs, context)) return std::nullopt;
  const std::size_t n = points.rows, m = points.columns;
  std::vector<bool> measured(n * m);
  double allowance = kMostMeasuredShare * double(n * m);
  // Returns by how much the bound was short.
  const auto measure = [&](int i, int j) {
    if (measured[i * m + j]) return 0.0;
    measured[i * m + j] = true, --allowance;
    const double bound = costs[i * m + j];
    return (costs[i * m + j] = points.cost(i, j)) - bound;
  };
  Vector g;
  double margin = 0;
  std::int64_t iterations = 0;
  for (int round = 0; round < kMostRounds; ++round) {
    ExactResult result = solve_exact(stored, context);
    if (result.status != Status::converged) break;
    result.iterations = iterations += result.iterations;
    if (iterations > stored.max_iterations) break;
    double shortfall = 0;
    for (std::size_t e = 0; e < result.plan.rows.size(); ++e) {
      shortfall += measure(result.plan.rows[e], result.plan.columns[e]);
    }
    if (shortfall == 0) return result;
    margin = std::max(margin, 2 * shortfall / double(n));
    g = std::move(result.g);
    for (std::size_t i = 0; i < n; ++i) {
      if (allowance < 0) return std::nullopt;
      if (i % 64 == 0) context.poll();
      const double *row = costs + i * m, limit = result.f[i] + margin;
      for (std::size_t j = 0; j < m; ++j) {
        if (row[j] - g[j] < limit) [[unlikely]]
          measure(int(i), int(j));
      }
    }
    stored.f = {}, stored.g = g;
  }
  return std::nullopt;
}

}  // namespace

ExactResult solve_wide(const Problem& problem, const WideGeometry& points, const Context& context) {
  Recycled<double> costs(std::size_t(points.rows) * points.columns);
  Problem stored = problem;
  stored.geometry = dense_geometry(costs.data(), points.rows, points.columns);
  if (points.work() > kLeastWorkForBounds && points.work_per_pair() >= kLeastWorkPerPair &&
      is_assignment(problem)) {
    if (auto result = solve_on_bounds(stored, costs.data(), points, context))
      return std::move(*result);
  }
  points.write_costs(costs.data(), context);
  return solve_exact(stored, context);
}

}  // namespace monge
