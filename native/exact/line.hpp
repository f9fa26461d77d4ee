// Transport on a line, where matching quantiles is optimal for every convex cost.
#pragma once

#include <optional>

#include "exact/level.hpp"

namespace monge {

// Optimal if the rows and the columns are both in increasing order of position.
LevelSolution match_in_order(const Level& level);

struct Moves {
  Aligned<double> gaps, shares;  // how far mass moves, and what share of it
};

// For points in any order. Returns nothing if a weight is too light for integer masses.
std::optional<Moves> moves_on_line(View x, View y, View a, View b);

}  // namespace monge
