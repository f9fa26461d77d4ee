// What feasible potentials prove about a plan.
#pragma once

#include <cmath>

#include "exact/level.hpp"
#include "support/context.hpp"

namespace monge {

// Sums over a plan's shipments.
struct Balance {
  void add(double mass, double cost, double f, double g) {
    gap += mass * (cost - g - f);
    costs += mass * std::abs(cost);
    potentials += mass * (std::abs(f) + std::abs(g));
  }
  // Whether the plan's cost meets the potentials' bound, to within their rounding.
  bool closed() const { return gap <= 0x1p-45 * potentials && potentials < kInfinity; }
  // A start from afar can leave potentials so much larger than the costs that this says little.
  bool drowned() const { return potentials > 1e4 * costs; }

  double gap = 0, costs = 0, potentials = 0;
};

// Whether the potentials are too large for a proof, and the plan is not plainly optimal either.
bool potentials_drown_cost(const Level& level, const LevelSolution& solution,
                           const Context& context);

// Whether the solution's potentials, which must be feasible, prove its plan optimal.
bool is_proved(const Level& level, const LevelSolution& solution, const Context& context);

}  // namespace monge
