// The transportation simplex on a table small enough to stay in the cache.
#pragma once

#include <optional>

#include "exact/level.hpp"
#include "geometry/cost_table.hpp"

namespace monge {

// A spanning tree, as `TableSimplex` numbers its nodes. Empty before the first solve.
struct TableBasis {
  std::vector<int> parents;
  std::vector<Mass> flows;  // between each node and its parent
  Aligned<Step> steps;
};

// It prices whole rows with vector instructions, and keeps no list of arcs. It takes none of the
// network simplex's precautions against rounding and cycling, so the caller must check the gap, and
// it returns nothing if it meets a barred pair or pivots too often. The potentials are feasible for
// every pair. It goes on from `basis`, which any costs between the same masses may have left, or
// else starts from the column potentials `start`.
std::optional<LevelSolution> pivot_on_table(const CostTable& costs, const Level& level, View start,
                                            TableBasis& basis, const Context& context);

}  // namespace monge
