#include "exact/light_points.hpp"

#include <algorithm>
#include <cmath>

#include "exact/pricing.hpp"
#include "geometry/matrix.hpp"
#include "support/compensated.hpp"
#include "support/sums.hpp"

namespace monge {
namespace {

// Shares of the total. A light point may have been left out, and a coarse one has few digits.
constexpr double kLight = 0x1p-46, kCoarse = 0x1p-24;
constexpr double kNegligible = 1e-10;

struct Side {
  Side(View weights, View potentials, std::span<const int> ends, View masses)
      : shipped(weights.size(), 0.0), whole(total(weights)) {
    for (std::size_t e = 0; e < ends.size(); ++e) shipped[ends[e]] += masses[e];
    // Potentials are free up to a constant.
    const double level = inner(potentials, weights) / whole;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      size += std::abs(potentials[i] - level) * shipped[i];
      if (weights[i] < kCoarse * whole)
        at_stake += std::abs((potentials[i] - level) * (weights[i] - shipped[i]));
      if (weights[i] > 0) (weights[i] < kLight * whole ? light : heavy).push_back(int(i));
    }
  }

  // The light points' weights, and more than enough for the heavy points as one.
  Vector with_bulk(View weights, double both) const {
    Vector listed = gather(weights, light);
    listed.push_back(2 * both - accurate_sum(listed));
    return listed;
  }

  Vector shipped;
  double whole, size = 0, at_stake = 0;
  std::vector<int> light, heavy;
};

// Each light row's best heavy column.
std::vector<Offer> best_partners(const Geometry& geometry, const Side& rows, const Side& columns,
                                 View g, const Context& context) {
  std::vector<Offer> best(rows.light.size(), {kInfinity, kInfinity, -1});
  if (best.empty()) return best;
  const Offers offers = cheapest(*geometry.subset(rows.light, columns.heavy),
                                 gather(g, columns.heavy), {}, 1, context);
  for (std::size_t i = 0; i < best.size(); ++i) {
    for (const Offer& offer : offers[int(i)])
      best[i] = {offer.net, offer.cost, columns.heavy[offer.column]};
  }
  return best;
}

}  // namespace

void ship_light_points(const Problem& problem, ExactResult& result, const Context& context) {
  const auto is_coarse = [limit = kCoarse * total(problem.a)](double w) {
    return w > 0 && w < limit;
  };
  if (std::ranges::none_of(problem.a, is_coarse) && std::ranges::none_of(problem.b, is_coarse))
    return;
  const SparsePlan& old = result.plan;
  const Side rows(problem.a, result.f, old.rows, old.masses),
      columns(problem.b, result.g, old.columns, old.masses);
  const double scale = std::abs(result.cost) + rows.size + columns.size;
  if (!(rows.at_stake + columns.at_stake > kNegligible * scale)) return;

  const Geometry& geometry = *problem.geometry;
  const std::size_t n = rows.light.size(), m = columns.light.size();
  if (8.0 * double(n * m) > problem.memory_budget) {
    result.status = Status::unfinished;
    return;
  }
  SparsePlan plan;
  Compensated cost;
  const auto ship = [&](int i, int j, double mass) {
    plan.rows.push_back(i), plan.columns.push_back(j), plan.masses.push_back(mass);
    cost += mass * geometry.cost(i, j);
  };
  for (std::size_t e = 0; e < old.masses.size(); ++e) {
    const int i = old.rows[e], j = old.columns[e];
    const double lighter = std::min(problem.a[i], problem.b[j]);
    const double shipped = lighter == problem.a[i] ? rows.shipped[i] : columns.shipped[j];
    if (problem.a[i] < kLight * rows.whole || problem.b[j] < kLight * columns.whole) continue;
    ship(i, j, old.masses[e] * (is_coarse(lighter) ? lighter / shipped : 1));
  }
  if (n + m > 0) {
    const auto to_heavy = best_partners(geometry, rows, columns, result.g, context);
    const auto from_heavy = best_partners(*geometry.transposed(), columns, rows, result.f, context);
    const Vector costs = tabulate((n + 1) * (m + 1), [&](std::size_t k) {
      const std::size_t i = k / (m + 1), j = k % (m + 1);
      if (i == n) return j == m ? 0 : from_heavy[j].net;
      return j == m ? to_heavy[i].net : geometry.cost(rows.light[i], columns.light[j]);
    });
    const double both =
        total(gather(problem.a, rows.light)) + total(gather(problem.b, columns.light));
    const Vector a = rows.with_bulk(problem.a, both), b = columns.with_bulk(problem.b, both);
    Problem light = problem;
    light.geometry = dense_geometry(costs.data(), int(n + 1), int(m + 1));
    light.a = a, light.b = b, light.f = light.g = {};
    const ExactResult found = solve_exact(light, context);
    if (found.status != Status::converged) return;  // barred: the mass is put down to rounding
    for (std::size_t e = 0; e < found.plan.masses.size(); ++e) {
      const std::size_t i = found.plan.rows[e], j = found.plan.columns[e];
      if (i == n && j == m) continue;
      ship(i < n ? rows.light[i] : from_heavy[j].column,
           j < m ? columns.light[j] : to_heavy[i].column, found.plan.masses[e]);
    }
    for (std::size_t i = 0; i < n; ++i) result.f[rows.light[i]] = found.f[i] - found.f[n];
    for (std::size_t j = 0; j < m; ++j) result.g[columns.light[j]] = found.g[j] + found.f[n];
  }
  result.plan = std::move(plan);
  result.value = result.cost = cost.value;
}

}  // namespace monge
