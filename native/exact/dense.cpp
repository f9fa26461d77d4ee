#include "exact/dense.hpp"

#include "exact/proof.hpp"
#include "exact/shortlist_assignment.hpp"
#include "exact/table_simplex.hpp"

namespace monge {
namespace {

constexpr int kFewestToShortlist = 160, kLargestAssignment = 256;
// Beyond these numbers of pairs, a start from a coarser problem pays. It does so soonest for points
// in few dimensions.
constexpr double kLargestTable = 1.2e5, kLargestTableOfPoints = 3e4;
constexpr int kFewDimensions = 8;

bool is_assignment(const Level& level) {
  return level.a == level.b && std::ranges::count(level.a, level.a[0]) == std::ssize(level.a);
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

std::optional<LevelSolution> find_plan(const Level& level, View start, const Context& context) {
  const Geometry& geometry = *level.geometry;
  const int n = geometry.rows, m = geometry.columns;
  const bool assignment = is_assignment(level), by_paths = assignment && n <= kLargestAssignment;
  const bool coarsens_well = geometry.dimension() > 0 && geometry.dimension() <= kFewDimensions;
  const auto by_shortlists = [&]<class T>(const T* data,
                                          int stride) -> std::optional<LevelSolution> {
    if (!data || !assignment || n < kFewestToShortlist) return std::nullopt;
    const CostRows<T> costs{data, n, m, std::size_t(stride)};
    const std::optional<Matching> matching = assign_by_shortlists(costs, start, context);
    return matching ? std::optional(ship(*matching, costs, level.a[0])) : std::nullopt;
  };
  if (auto found = by_shortlists(geometry.double_rows(), m)) return found;
  if (auto found = by_shortlists(geometry.float_rows(), m)) return found;
  if (!by_paths && double(n) * m > (coarsens_well ? kLargestTableOfPoints : kLargestTable))
    return std::nullopt;
  const CostTable table(geometry, context);
  if (geometry.dimension() > kFewDimensions) {
    if (auto found = by_shortlists(table[0], table.width)) return found;
  }
  if (!by_paths) return pivot_on_table(table, level, start, context);
  Assignment solver(n);
  const Matching* matching = solver.solve(table, start);
  return matching ? std::optional(ship(*matching, table.view(), level.a[0])) : std::nullopt;
}

}  // namespace

std::optional<LevelSolution> solve_dense(const Level& level, View start, const Context& context) {
  if (level.partial() || level.geometry->listed()) return std::nullopt;
  std::optional<LevelSolution> solution = find_plan(level, start, context);
  if (!solution || !balance_of(*solution).closed() ||
      potentials_drown_cost(level, *solution, context)) {
    return std::nullopt;
  }
  return solution;
}

}  // namespace monge
