// Transport on a line, where matching quantiles is optimal for every convex cost.
#pragma once

#include "exact/level.hpp"

namespace monge {

// Optimal if the rows and the columns are both in increasing order of position.
LevelSolution match_in_order(const Level& level);

}  // namespace monge
