// Equal masses, where each point of the smaller side takes a whole number of the other's.
#pragma once

#include <optional>

#include "exact/level.hpp"
#include "support/context.hpp"

namespace monge {

// Whether the problem is of that kind, and of a size that `fill_quotas` is quick for.
bool has_quotas(const Level& level);

// The rows are the smaller side. Returns nothing if barred pairs get in the way, if the start is
// too far off, or if the plan is not proved optimal. A pivot is a path along which points moved.
std::optional<LevelSolution> fill_quotas(const Level& level, Duals start, const Context& context);

}  // namespace monge
