#include "exact/transport.hpp"

#include <algorithm>
#include <cmath>

#include "exact/light_points.hpp"
#include "exact/line.hpp"
#include "exact/lopsided/semidiscrete.hpp"
#include "exact/multiscale.hpp"
#include "exact/pricing.hpp"
#include "exact/proof.hpp"
#include "exact/share_out.hpp"
#include "exact/simplex/column_generation.hpp"
#include "exact/start.hpp"
#include "exact/tables/dense.hpp"
#include "exact/tables/hidden_line.hpp"
#include "exact/tables/quotas.hpp"
#include "exact/tables/wide.hpp"
#include "geometry/landmarks.hpp"
#include "geometry/repeats.hpp"
#include "geometry/spatial_order.hpp"
#include "support/compensated.hpp"
#include "support/sort.hpp"

namespace monge {
namespace {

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
  // The same side with each group of equal points as one.
  Side(const Side& whole, const Repeats& repeats) : masses(repeats.firsts.size(), 0) {
    for (const int i : whole.order) masses[repeats.group_of[i]] += whole.masses[i];
    for (std::size_t k = 0; k < masses.size(); ++k) {
      if (masses[k] > 0) order.push_back(int(k));
    }
  }

  // For each index, its place in the order.
  std::vector<int> places() const {
    std::vector<int> found(masses.size(), -1);
    for (std::size_t k = 0; k < order.size(); ++k) found[order[k]] = int(k);
    return found;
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
        rounded_(Mass(problem.a.size() + problem.b.size())),
        rows_(problem.a, moved_, units_),
        columns_(problem.b, problem.mass.value_or(total_b_), units_) {}

  ExactResult solve() {
    const std::optional<Merged> merged = on_line() ? std::nullopt : Merged::of(problem_);
    ExactResult result = report(merged ? find_merged(*merged) : find());
    if (result.status == Status::converged && !problem_.mass)
      ship_light_points(problem_, result, context_);
    return result;
  }

 private:
  // A solution, numbered as the sides' orders are.
  struct Found {
    Level level;
    LevelSolution solution;
  };

  // The sides keep their integer masses, so that a group's shipments share out exactly.
  ExactSolver(const ExactSolver& whole, const Problem& problem, const Merged& merged)
      : problem_(problem),
        context_(whole.context_),
        total_a_(whole.total_a_),
        total_b_(whole.total_b_),
        moved_(whole.moved_),
        units_(whole.units_),
        rounded_(whole.rounded_),
        rows_(whole.rows_, merged.rows),
        columns_(whole.columns_, merged.columns) {}

  bool on_line() const { return problem_.geometry->convex_on_line() && !problem_.mass; }

  Found find() {
    const Geometry& geometry = *problem_.geometry;
    if (!on_line()) {
      if (std::optional<Found> found = find_unordered()) return std::move(*found);
    }
    if (geometry.row_points()) {
      arrange(*geometry.row_points(), rows_.order);
      arrange(*geometry.column_points(), columns_.order);
    } else if (!geometry.listed()) {
      arrange(*landmark_positions(geometry), rows_.order);
      arrange(*landmark_positions(*geometry.transposed()), columns_.order);
    }
    Level level = make_level(geometry.subset(rows_.order, columns_.order));
    context_.poll();
    LevelSolution solution = on_line() ? match_in_order(level) : optimize(level);
    return {std::move(level), std::move(solution)};
  }

  Found find_merged(const Merged& merged) const {
    const Problem problem = merged.problem();
    ExactSolver groups(*this, problem, merged);
    Found found{make_level(problem_.geometry), groups.find().solution};
    LevelSolution& solution = found.solution;
    const auto spread = [&](const Side& side, const Repeats& repeats, const Side& of_groups,
                            Vector& potentials, int Shipment::* end) {
      const std::vector<int> group_of =
          gather(of_groups.places(), gather(repeats.group_of, side.order));
      potentials = gather(potentials, group_of);
      solution.shipments =
          share_out(solution.shipments, end, group_of, gather(side.masses, side.order));
    };
    spread(rows_, merged.rows, groups.rows_, solution.duals.f, &Shipment::row);
    spread(columns_, merged.columns, groups.columns_, solution.duals.g, &Shipment::column);
    return found;
  }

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
    std::vector<int> ranks(order.size());
    sort_order(gather(points.coordinates, order).data(), int(order.size()), ranks.data());
    order = gather(order, ranks);
  }

  Duals given_start() const {
    Duals start;
    if (!problem_.f.empty()) start.f = gather(problem_.f, rows_.order);
    if (!problem_.g.empty()) start.g = gather(problem_.g, columns_.order);
    return start;
  }

  Level make_level(GeometryPtr geometry) const {
    Level level{std::move(geometry), gather(rows_.masses, rows_.order),
                gather(columns_.masses, columns_.order)};
    level.slack = Mass(units_ * 0x1p-50) + rounded_;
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

  // By the solvers that need no spatial order, if one of them suits.
  std::optional<Found> find_unordered() const {
    const GeometryPtr& whole = problem_.geometry;
    if (problem_.mass || whole->listed()) return std::nullopt;
    const bool all_have_mass =
        rows_.order.size() + columns_.order.size() == problem_.a.size() + problem_.b.size();
    Level level = make_level(all_have_mass ? whole : whole->subset(rows_.order, columns_.order));
    std::optional<LevelSolution> solution = solve_on_hidden_line(level, context_);
    if (!solution && has_quotas(level)) solution = with_fewer_rows(level, fill_quotas);
    if (!solution) {
      solution = is_lopsided(level) ? with_fewer_rows(level, solve_semidiscrete)
                                    : solve_dense(level, given_start(), context_);
    }
    if (!solution || solution->pivots > problem_.max_iterations) return std::nullopt;
    return Found{std::move(level), std::move(*solution)};
  }

  template <class Solver>
  std::optional<LevelSolution> with_fewer_rows(const Level& level, Solver solver) const {
    Duals start = given_start();
    if (level.a.size() <= level.b.size()) return solver(level, std::move(start), context_);
    std::swap(start.f, start.g);
    std::optional<LevelSolution> solution = solver(
        {level.geometry->transposed(), level.b, level.a, level.slack}, std::move(start), context_);
    if (!solution) return std::nullopt;
    std::swap(solution->duals.f, solution->duals.g);
    for (Shipment& s : solution->shipments) std::swap(s.row, s.column);
    return solution;
  }

  LevelSolution optimize(const Level& level) const {
    Duals start = trusted_start(level, given_start(), context_);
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

  ExactResult report(const Found& found) const {
    const auto& [level, solution] = found;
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
  const Mass rounded_;  // how many weights were rounded to such units
  Side rows_, columns_;
};

}  // namespace

ExactResult solve_exact(const Problem& problem, const Context& context) {
  if (const WideGeometry* wide = problem.geometry->wide())
    return solve_wide(problem, *wide, context);
  return ExactSolver(problem, context).solve();
}

}  // namespace monge
