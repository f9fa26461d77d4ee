// Matrices that are convex costs on a line, in any order, such as those between a histogram's bins
// and tables of products.
#pragma once

#include <optional>

#include "exact/level.hpp"
#include "support/context.hpp"

namespace monge {

// Reads a few entries of most other matrices, and returns nothing unless its plan is proved
// optimal.
std::optional<LevelSolution> solve_on_hidden_line(const Level& level, const Context& context);

}  // namespace monge
