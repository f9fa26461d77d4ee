#include "exact/tables/hidden_line.hpp"

#include <algorithm>

#include "exact/line.hpp"
#include "exact/pricing.hpp"
#include "exact/proof.hpp"
#include "support/sort.hpp"

namespace monge {
namespace {

constexpr int kProbed = 6;
constexpr double kFewestPairs = 1000;

struct Orders {
  std::vector<int> rows, columns;
};

// `count` indices that are spread evenly over `size`, by rising key.
template <class Key>
std::vector<int> by_key(int count, int size, Key key) {
  const auto index = [&](std::int64_t k) { return int(k * (size - 1) / (count - 1)); };
  std::vector<int> order(count);
  sort_order(tabulate(count, [&](int k) { return key(index(k)); }).data(), count, order.data());
  std::ranges::transform(order, order.begin(), index);
  return order;
}

// Along a line, the difference between the costs to any two places only rises or only falls.
Orders guess_orders(const Geometry& costs, int n_rows, int n_columns) {
  Orders orders;
  orders.rows = by_key(n_rows, costs.rows,
                       [&](int i) { return costs.cost(i, 0) - costs.cost(i, costs.columns - 1); });
  orders.columns = by_key(n_columns, costs.columns, [&](int j) {
    return costs.cost(orders.rows.front(), j) - costs.cost(orders.rows.back(), j);
  });
  return orders;
}

// Monge's property, to within rounding: no two neighbours gain by exchanging their partners.
bool never_crosses(const Geometry& costs, const Orders& orders) {
  for (std::size_t i = 1; i < orders.rows.size(); ++i) {
    for (std::size_t j = 1; j < orders.columns.size(); ++j) {
      const auto at = [&](int up, int back) {
        return costs.cost(orders.rows[i - up], orders.columns[j - back]);
      };
      const double straight = at(0, 0) + at(1, 1), crossed = at(0, 1) + at(1, 0);
      if (!(straight - crossed <= 1e-12 * std::abs(straight))) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<LevelSolution> solve_on_hidden_line(const Level& level, const Context& context) {
  const Geometry& costs = *level.geometry;
  if (costs.dimension() > 0 || std::min(costs.rows, costs.columns) < kProbed ||
      double(costs.rows) * costs.columns < kFewestPairs ||
      !never_crosses(costs, guess_orders(costs, kProbed, kProbed))) {
    return std::nullopt;
  }
  const auto [rows, columns] = guess_orders(costs, costs.rows, costs.columns);
  LevelSolution solution = match_in_order(
      {costs.subset(rows, columns), gather(level.a, rows), gather(level.b, columns)});
  const Vector in_order = solution.duals.g;
  if (!std::ranges::all_of(in_order, [](double g) { return std::isfinite(g); }))
    return std::nullopt;
  for (int j = 0; j < costs.columns; ++j) solution.duals.g[columns[j]] = in_order[j];
  for (Shipment& s : solution.shipments) s.row = rows[s.row], s.column = columns[s.column];
  solution.duals.f = c_transform(costs, solution.duals.g, context);
  if (!is_proved(level, solution, context)) return std::nullopt;
  return solution;
}

}  // namespace monge
