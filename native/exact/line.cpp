#include "exact/line.hpp"

#include <algorithm>

#include "support/compensated.hpp"

namespace monge {

// Any staircase of tight pairs has feasible potentials, by the Monge property of the costs.
LevelSolution match_in_order(const Level& level) {
  const Geometry& geometry = *level.geometry;
  const int n = geometry.rows, m = geometry.columns;
  LevelSolution solution;
  solution.duals.f.resize(n);
  solution.duals.g.resize(m);
  solution.shipments.reserve(std::size_t(n) + m);
  Mass supply = level.a[0], demand = level.b[0];
  double cost = geometry.cost(0, 0);
  Compensated f;
  solution.duals.g[0] = cost;
  for (int i = 0, j = 0;;) {
    const Mass moved = std::min(supply, demand);
    if (moved > 0) solution.shipments.push_back({i, j, moved, cost});
    supply -= moved;
    demand -= moved;
    if (i + 1 == n && j + 1 == m) return solution;
    const bool next_row = j + 1 == m || (supply == 0 && i + 1 < n);
    const double previous = cost;
    if (next_row) {
      supply = level.a[++i];
      cost = geometry.cost(i, j);
      f = f + cost + -previous;
      solution.duals.f[i] = f.value;
    } else {
      demand = level.b[++j];
      cost = geometry.cost(i, j);
      solution.duals.g[j] = -(f + -cost).value;
    }
  }
}

}  // namespace monge
