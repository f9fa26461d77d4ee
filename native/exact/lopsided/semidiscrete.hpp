// A few points against many, with the few potentials as the unknowns.
#pragma once

#include <optional>

#include "exact/level.hpp"
#include "support/context.hpp"

namespace monge {

bool is_lopsided(const Level& level);

// The time is linear in the many, which are the columns, in any order. Returns nothing if
// barred pairs get in the way or the plan is not proved optimal. A pivot is a path along which mass
// was moved.
std::optional<LevelSolution> solve_semidiscrete(const Level& level, Duals start,
                                                const Context& context);

}  // namespace monge
