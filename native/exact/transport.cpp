#include "exact/transport.hpp"

#include <algorithm>
#include <cmath>

#include "exact/column_generation.hpp"
#include "exact/dense.hpp"
#include "exact/line.hpp"
#include "exact/multiscale.hpp"
#include "exact/pricing.hpp"
#include "exact/proof.hpp"
#include "geometry/landmarks.hpp"
#include "geometry/spatial_order.hpp"
#include "support/compensated.hpp"

namespace monge {
namespace {

constexpr double kTotalUnits = 0x1p60;
// In partial transport, a weight far above the mass that moves is as good as this multiple of it.
constexpr double kLargestShare = 2;

// The points of one side that have mass, in the order in which the solver takes them.
struct Side {
  Side(View weights, double total, double units) {
    masses.reserve(weights.size());
    order.reserve(weights.size());
    for (std::size_t i = 0; i < weights.size(); ++i) {
      masses.push_back(Mass(std::min(weights[i] / total, kLargestShare) * units + 0.5));
      if (masses.back() > 0) order.push_back(int(i));
    }
  }
  std::vector<Mass> masses;
  std::vector<int> order;
};

class ExactSolver {
 public:
  ExactSolver(const Problem& problem, const Context& context)
      : problem_(problem),
        context_(context),
        total_a_(accurate_sum(problem.a)),
        total_b_(accurate_sum(problem.b)),
        moved_(problem.mass.value_or(total_a_)),
        units_(count_units()),
        rows_(problem.a, moved_, units_),
        columns_(problem.b, problem.mass.value_or(total_b_), units_) {}

  ExactResult solve() {
    const Geometry& geometry = *problem_.geometry;
    const bool on_line = geometry.convex_on_line() && !problem_.mass;
    if (!on_line) {
      if (std::optional<ExactResult> result = try_dense()) return std::move(*result);
    }
    if (geometry.row_points()) {
      arrange(*geometry.row_points(), rows_.order);
      arrange(*geometry.column_points(), columns_.order);
    } else if (!geometry.listed() && !is_warm()) {
      arrange(*landmark_positions(geometry), rows_.order);
      arrange(*landmark_positions(*geometry.transposed()), columns_.order);
    }
    const Level level = make_level(geometry.subset(rows_.order, columns_.order));
    context_.poll();
    return report(level, on_line ? match_in_order(level) : optimize(level));
  }

 private:
  // Keeps the sum of all supplies within the range of an integer.
  double count_units() const {
    if (!problem_.mass) return kTotalUnits;
    double shares = 0;
    for (const View weights : {problem_.a, problem_.b}) {
      for (const double weight : weights) shares += std::min(weight / moved_, kLargestShare);
    }
    return std::ldexp(kTotalUnits, -std::ilogb(shares));
  }

  void arrange(const PointSet& points, std::vector<int>& order) const {
    if (points.dim > 1) return sort_spatially(points, order, context_);
    std::ranges::stable_sort(order, {}, [&](int i) { return points.coordinates[i]; });
  }

  bool is_warm() const { return !problem_.f.empty() || !problem_.g.empty(); }

  Level make_level(GeometryPtr geometry) const {
    Level level{std::move(geometry), gather(rows_.masses, rows_.order),
                gather(columns_.masses, columns_.order)};
    level.slack = Mass(units_ * 0x1p-50) + Mass(level.a.size() + level.b.size());
    if (problem_.mass) {
      const auto spare = [&](const std::vector<Mass>& masses) {
        Mass total = -Mass(units_);
        for (const Mass mass : masses) total += mass;
        return total > level.slack ? total : 0;
      };
      level.spare_a = spare(level.a);
      level.spare_b = spare(level.b);
    }
    return level;
  }

  std::optional<ExactResult> try_dense() const {
    const GeometryPtr& whole = problem_.geometry;
    if (problem_.mass || whole->listed()) return std::nullopt;
    const bool all_have_mass =
        rows_.order.size() + columns_.order.size() == problem_.a.size() + problem_.b.size();
    const Level level =
        make_level(all_have_mass ? whole : whole->subset(rows_.order, columns_.order));
    Vector g;
    if (!problem_.g.empty()) {
      g = gather(problem_.g, columns_.order);
    } else if (!problem_.f.empty()) {
      g = c_transform(*level.geometry->transposed(), gather(problem_.f, rows_.order), context_);
    }
    const std::optional<LevelSolution> solution = solve_dense(level, g, context_);
    if (!solution || solution->pivots > problem_.max_iterations) return std::nullopt;
    return report(level, *solution);
  }

  LevelSolution optimize(const Level& level) const {
    Duals start;
    if (!problem_.f.empty()) start.f = gather(problem_.f, rows_.order);
    if (!problem_.g.empty()) start.g = gather(problem_.g, columns_.order);
    if (start.f.empty() && start.g.empty()) start = estimate_duals(level, context_);
    LevelSolution solution =
        generate_columns(level, std::move(start), problem_.max_iterations, context_);
    if (solution.finished && potentials_drown_cost(level, solution, context_)) {
      const std::int64_t spent = solution.pivots;
      solution =
          generate_columns(level, Duals::from_nothing(), problem_.max_iterations - spent, context_);
      solution.pivots += spent;
    }
    return solution;
  }

  ExactResult report(const Level& level, const LevelSolution& solution) const {
    ExactResult result;
    result.iterations = solution.pivots;
    Vector sent(problem_.a.size(), 0.0), received(problem_.b.size(), 0.0);
    Compensated cost;
    result.plan.rows.reserve(solution.shipments.size());
    result.plan.columns.reserve(solution.shipments.size());
    result.plan.masses.reserve(solution.shipments.size());
    for (const Shipment& s : solution.shipments) {
      // Weights such as 0.1 + 0.2 against 0.3 leave crumbs, which are no part of the plan.
      const Mass smaller = std::min(level.a[s.row], level.b[s.column]);
      if (s.mass <= level.slack && s.mass < smaller >> 20) continue;
      const int row = rows_.order[s.row], column = columns_.order[s.column];
      const double mass = double(s.mass) / units_ * moved_;
      result.plan.rows.push_back(row);
      result.plan.columns.push_back(column);
      result.plan.masses.push_back(mass);
      sent[row] += mass;
      received[column] += mass;
      cost += mass * s.cost;
    }
    result.value = result.cost = cost.value;
    result.marginal_error = marginal_error(sent, received);
    spread_potentials(solution.duals, result);
    if (solution.finished && solution.undelivered > level.slack + problem_.mass_rounding * units_) {
      result.status = Status::infeasible;
    } else if (solution.finished && result.marginal_error <= std::max(problem_.tolerance, 1e-12)) {
      result.status = Status::converged;
    }
    return result;
  }

  double marginal_error(View sent, View received) const {
    const auto error = [&](View got, View wanted, double scale) {
      double total = problem_.mass ? std::abs(accurate_sum(got) - moved_) : 0;
      for (std::size_t i = 0; i < got.size(); ++i) {
        const double excess = got[i] - scale * wanted[i];
        total += problem_.mass ? std::max(excess, 0.0) : std::abs(excess);
      }
      return total;
    };
    const double balance = problem_.mass ? 1 : total_a_ / total_b_;
    return (error(sent, problem_.a, 1) + error(received, problem_.b, balance)) / moved_;
  }

  // Points without mass get the largest potentials that keep every pair feasible.
  void spread_potentials(const Duals& duals, Result& result) const {
    result.f.assign(problem_.a.size(), -kInfinity);
    result.g.assign(problem_.b.size(), -kInfinity);
    for (std::size_t i = 0; i < duals.f.size(); ++i) result.f[rows_.order[i]] = duals.f[i];
    for (std::size_t j = 0; j < duals.g.size(); ++j) result.g[columns_.order[j]] = duals.g[j];
    const auto complete = [&](const Geometry& geometry, Vector& own, View other, double cap) {
      const Vector transform = c_transform(geometry, other, context_);
      for (std::size_t i = 0; i < own.size(); ++i) {
        if (own[i] == -kInfinity) own[i] = std::min(transform[i], cap);
      }
    };
    if (duals.f.size() < result.f.size()) {
      complete(*problem_.geometry, result.f, result.g, duals.f_cap);
    }
    if (duals.g.size() < result.g.size()) {
      complete(*problem_.geometry->transposed(), result.g, result.f, duals.g_cap);
    }
  }

  const Problem& problem_;
  const Context& context_;
  const double total_a_, total_b_, moved_;
  const double units_;  // the integer that stands for all the mass that moves
  Side rows_, columns_;
};

}  // namespace

ExactResult solve_exact(const Problem& problem, const Context& context) {
  return ExactSolver(problem, context).solve();
}

}  // namespace monge
