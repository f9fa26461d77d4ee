#include "exact/proof.hpp"

#include <algorithm>

#include "exact/pricing.hpp"

namespace monge {
namespace {

Balance balance_of(const LevelSolution& solution) {
  Balance balance;
  for (const Shipment& s : solution.shipments) {
    balance.add(double(s.mass) / kTotalUnits, s.cost, solution.duals.f[s.row],
                solution.duals.g[s.column]);
  }
  return balance;
}

}  // namespace

bool potentials_drown_cost(const Level& level, const LevelSolution& solution,
                           const Context& context) {
  const Balance balance = balance_of(solution);
  if (!balance.drowned() || (balance.costs == 0 && level.geometry->never_negative())) return false;
  if (level.partial()) return true;
  // No plan beats one in which every row sends all to its cheapest columns.
  const Geometry& geometry = *level.geometry;
  const Vector least = c_transform(geometry, Vector(geometry.columns, 0.0), context);
  return std::ranges::any_of(solution.shipments, [&](const Shipment& s) {
    return geometry.cost(s.row, s.column) > least[s.row];
  });
}

bool is_proved(const Level& level, const LevelSolution& solution, const Context& context) {
  return balance_of(solution).closed() && !potentials_drown_cost(level, solution, context);
}

}  // namespace monge
