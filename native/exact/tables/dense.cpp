#include "exact/tables/dense.hpp"

#include "exact/pricing.hpp"
#include "exact/proof.hpp"
#include "exact/tables/shortlist_assignment.hpp"
#include "exact/tables/table_simplex.hpp"
#include "support/sums.hpp"

namespace monge {
namespace {

constexpr int kLargestAssignment = 256;
// Beyond these numbers of pairs, a start from a coarser problem pays. It does so soonest for
// squared distances in few dimensions, and latest for other costs between points, whose optima tie
// more.
constexpr double kLargestTable = 2.5e5, kLargestOfSquares = 8e4, kLargestOfLengths = 4e5;
constexpr int kFewDimensions = 8;

bool is_assignment(const Level& level) { return level.a == level.b && are_equal(level.a); }

bool is_small(const Level& level) {
  const Geometry& geometry = *level.geometry;
  if (geometry.rows <= kLargestAssignment && is_assignment(level)) return true;
  const double pairs = double(geometry.rows) * geometry.columns;
  if (geometry.dimension() == 0 || geometry.dimension() > kFewDimensions)
    return pairs <= kLargestTable;
  return pairs <= (geometry.squares() ? kLargestOfSquares : kLargestOfLengths);
}

template <class T>
LevelSolution ship(const Matching& matching, const CostRows<T>& costs, Mass mass) {
  LevelSolution solution{
      {matching.f, matching.g}, std::vector<Shipment>(costs.rows), 0, matching.steps};
  for (int i = 0; i < costs.rows; ++i) {
    solution.shipments[i] = {i, matching.column_of[i], mass, costs[i][matching.column_of[i]]};
  }
  return solution;
}

// The column potentials of highest dual value among a fresh guess, those given, the mean of the
// two, and the answer to the given rows' potentials. Zeros stand in if none are given: they suit
// clouds that lie on each other.
Vector best_start(const CostTable& table, const Level& level, const Duals& given) {
  Vector best(table.width, 0.0);
  guess_potentials(table.view(), best.data());
  if (given.g.empty() && std::ranges::count(best, 0.0) == table.width) return best;
  Vector f(table.rows), padded(table.width, 0.0);
  double highest = -kInfinity;
  const auto improves = [&](const Vector& g) {
    path_kernels<double>().row_minima(table[0], table.rows, table.width, g.data(), f.data());
    const double value = add_up(table.rows, [&](int i) { return double(level.a[i]) * f[i]; }) +
                         add_up(table.columns, [&](int j) { return double(level.b[j]) * g[j]; });
    if (!(value >= highest)) return false;
    highest = value, best = g;
    return true;
  };
  std::ranges::copy(given.g, padded.begin());
  improves(best);
  improves(tabulate(table.width, [&](std::size_t j) { return (best[j] + padded[j]) / 2; }));
  if (improves(padded) || given.f.empty()) return best;
  std::fill_n(padded.begin(), table.columns, kInfinity);
  for (int i = 0; i < table.rows; ++i) {
    dense_kernels<double>().lower_room(table[i], given.f[i], table.columns, padded.data());
  }
  improves(padded);
  return best;
}

std::optional<LevelSolution> find_plan(const Level& level, const Duals& given,
                                       const Context& context) {
  const View start = given.g;
  const Geometry& geometry = *level.geometry;
  const int n = geometry.rows, m = geometry.columns;
  const bool assignment = is_assignment(level), by_paths = assignment && n <= kLargestAssignment;
  const auto by_shortlists = [&]<class T>(const T* data,
                                          int stride) -> std::optional<LevelSolution> {
    if (!data || !assignment || by_paths) return std::nullopt;
    const CostRows<T> costs{data, n, m, std::size_t(stride)};
    std::optional<Matching> matching = assign_by_shortlists(costs, start, context);
    if (!matching && !start.empty()) matching = assign_by_shortlists(costs, {}, context);
    return matching ? std::optional(ship(*matching, costs, level.a[0])) : std::nullopt;
  };
  if (auto found = by_shortlists(geometry.double_rows(), m)) return found;
  if (auto found = by_shortlists(geometry.float_rows(), m)) return found;
  if (!is_small(level)) return std::nullopt;
  const CostTable table(geometry, context);
  if (geometry.dimension() > kFewDimensions) {
    if (auto found = by_shortlists(table[0], table.width)) return found;
  }
  Vector g = best_start(table, level, given);
  g.resize(m);
  if (TableBasis basis; !by_paths) return pivot_on_table(table, level, g, basis, context);
  Assignment solver(n);
  const Matching* matching = solver.solve(table, g);
  return matching ? std::optional(ship(*matching, table.view(), level.a[0])) : std::nullopt;
}

}  // namespace

std::optional<LevelSolution> solve_dense(const Level& level, Duals start, const Context& context) {
  if (level.partial() || level.geometry->listed()) return std::nullopt;
  if (start.g.empty() && !start.f.empty() && is_small(level)) {
    start.g = c_transform(*level.geometry->transposed(), start.f, context);
  }
  std::optional<LevelSolution> solution = find_plan(level, start, context);
  if (!solution || !is_proved(level, *solution, context)) return std::nullopt;
  return solution;
}

}  // namespace monge
